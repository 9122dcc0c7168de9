"""Option values that are more than one word or number."""

import re

from foundation.errors import InputError


def parse_size(text: str) -> tuple[int, int]:
    if not (match := re.fullmatch(r"\s*([0-9]{1,6})\s*[xX×,]\s*([0-9]{1,6})\s*", text)):
        raise InputError(f"'{text}' is not a size. Give width and height in pixels, like 1920x1200.")
    return int(match[1]), int(match[2])


def split_names(text: str | None) -> list[str] | None:
    return None if text is None else [name.strip() for name in text.split(",")]
