"""Kalibr's target files, turned into the text that names the same board."""

from pathlib import Path

import yaml

from foundation.errors import InputError

MAX_FILE_BYTES = 16_000
_EXPECTED = "A Kalibr target file has target_type: aprilgrid, checkerboard or circlegrid."


def target_as_text(path: Path) -> str:
    settings = _settings(path)

    def number(key: str, default: str | None = None) -> float:
        value = settings.get(key.lower(), default)
        try:
            return float(value or "")
        except ValueError:
            found = "is missing. Add it" if value is None else "is not a number. Write a fraction like 0.3"
            raise InputError(f"{path}: {key} {found}.") from None

    def length(key: str) -> str:
        return f"{number(key):.12f}m"

    kind = str(settings.get("target_type", "")).strip().lower()
    if kind == "aprilgrid":
        counts = f"{number('tagCols'):g}x{number('tagRows'):g}"
        return f"aprilgrid:{counts}:{length('tagSize')}:{number('tagSpacing')}:{number('codeOffset', '0'):g}"
    if kind not in ("checkerboard", "circlegrid"):
        raise InputError(
            f"{path} has {f'target_type {kind[:40]}' if kind else 'no target_type'}. {_EXPECTED}"
        )
    counts = f"{number('targetCols'):g}x{number('targetRows'):g}"
    if kind == "checkerboard":
        return f"chessboard:{counts}:{length('colSpacingMeters')}:{length('rowSpacingMeters')}"
    staggered = yaml.SafeLoader.bool_values.get(str(settings.get("asymmetricgrid")).lower())
    if staggered is None:
        raise InputError(f"{path}: asymmetricGrid is missing or unclear. Set it to True or False.")
    return f"{'a' * staggered}circles:{counts}:{length('spacingMeters')}"


def _settings(path: Path) -> dict[str, str]:
    """The top level's plain values, as text, by their keys in lower case. Nothing nested is built."""
    try:
        with path.open("rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
        if len(content) > MAX_FILE_BYTES:
            raise InputError(f"{path} is over {MAX_FILE_BYTES // 1000} kB. {_EXPECTED}")
        document = yaml.compose(content, yaml.SafeLoader)
    except OSError as error:
        raise InputError(
            f"{path}: {error.strerror}. Name a Kalibr target file, or describe the board."
        ) from None
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        where = f" (line {mark.line + 1})" if mark else " in UTF-8"
        raise InputError(f"{path} cannot be read as YAML{where}. {_EXPECTED}") from None
    pairs = document.value if isinstance(document, yaml.MappingNode) else []
    settings: dict[str, str] = {}
    for key, value in pairs:
        if isinstance(key, yaml.ScalarNode):
            text = value.value if isinstance(value, yaml.ScalarNode) else ""
            if settings.setdefault(key.value.lower(), text) != text:
                raise InputError(f"{path} sets {key.value[:40]} twice. Keep one.")
    return settings
