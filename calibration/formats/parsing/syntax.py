"""JSON, YAML, XML and Python literals as plain lists and dicts. Nothing is evaluated, and all is bounded."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any
from xml.etree import ElementTree

import yaml

from foundation.errors import InputError

MAX_FILE_BYTES = 16_000_000
MAX_DEPTH = 32
MAX_VALUES = 200_000  # with every YAML alias expanded

_NUMBER = r"[-+]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
_IS_NUMBER = re.compile(_NUMBER).fullmatch
_LITERAL_TOKEN = re.compile(
    rf"""\s+|\#[^\n]*|b?(?P<text>'[^'\n]*'|"[^"\n]*")|(?P<word>{_NUMBER}|\w+)|(?P<mark>.)"""
)


def number_or_text(word: str) -> float | str:
    """Unlike YAML 1.1, this takes `1e-05` for a number, as its writers meant it."""
    return float(word) if len(word) < 100 and _IS_NUMBER(word) else word


def parse_json(text: str, origin: str) -> Any:
    if len(text) > MAX_FILE_BYTES:
        raise too_large(origin)
    try:
        return json.loads(text.removeprefix("\ufeff"), object_pairs_hook=lambda pairs: _table(pairs, origin))
    except json.JSONDecodeError as error:
        raise _malformed(origin, "JSON", f"{error.msg}: line {error.lineno}, column {error.colno}") from None
    except RecursionError, ValueError:
        raise InputError(f"{origin} is not a calibration: it holds endless nesting or digits.") from None


def parse_yaml(text: str, origin: str) -> dict[str, Any]:
    """All its documents as one table. Tags are ignored, and so is OpenCV's `%YAML:1.0`, which is no YAML."""
    events = yaml.parse(re.sub(r"(?m)^%YAML.*$", "", text), yaml.CSafeLoader)
    budget = _Budget(origin)
    anchored: dict[str, tuple[Any, int]] = {}

    def build(event: yaml.Event, depth: int) -> Any:
        before = budget.spend(depth)
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in anchored or anchored[event.anchor][1] > 1000:
                raise _malformed(
                    origin, "YAML of a calibration", "an alias is undefined or stands for too much"
                )
            value, count = anchored[event.anchor]
            budget.spend(depth + _depth_of(value), count)
            return value
        if isinstance(event, yaml.ScalarEvent):
            value = event.value if event.style else number_or_text(event.value)
        else:
            value = []
            while not isinstance(inner := next(events), yaml.CollectionEndEvent):
                value.append(build(inner, depth + 1))
            if isinstance(event, yaml.MappingStartEvent):
                value = _table(zip(map(str, value[::2]), value[1::2], strict=True), origin)
        if isinstance(event, yaml.NodeEvent) and event.anchor:
            anchored[event.anchor] = value, budget.spent - before + len(str(value)) // 20
        return value

    try:
        documents = [build(event, 0) for event in events if isinstance(event, yaml.NodeEvent)]
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        problem = getattr(error, "problem", "it holds control characters")
        raise _malformed(origin, "YAML", f"{problem}: line {mark.line + 1}" if mark else problem) from None
    return _table((pair for each in documents if isinstance(each, dict) for pair in each.items()), origin)


def parse_xml(text: str, origin: str) -> Any:
    """As OpenCV lays it out: an element holds elements, a list of `_`, or words."""
    if "<!DOCTYPE" in text:
        raise _malformed(origin, "OpenCV's XML", "it declares a document type")
    budget = _Budget(origin)
    budget.spend(0, text.count("<") // 2)

    def build(element: ElementTree.Element, depth: int) -> Any:
        words = (element.text or "").split(maxsplit=MAX_VALUES)
        budget.spend(depth, len(words))
        if len(element):
            children = [(child.tag, build(child, depth + 1)) for child in element]
            return [value for _, value in children] if element[0].tag == "_" else _table(children, origin)
        values = [number_or_text(word.strip('"')) for word in words]
        return values[0] if len(values) == 1 and element.tag != "data" else values

    try:
        return build(ElementTree.fromstring(text.lstrip()), 0)
    except ElementTree.ParseError as error:
        raise _malformed(origin, "XML", str(error)) from None


def parse_literal(text: str, origin: str) -> Any:
    """A Python literal of dicts, lists, tuples, strings and numbers, with comments."""
    budget = _Budget(origin)

    def each_token() -> Iterator[re.Match[str]]:
        for token in _LITERAL_TOKEN.finditer(text):
            if token.lastgroup:
                yield token
            elif token[0].startswith("#"):
                budget.spend(0)
        raise _malformed(origin, "a whole Python literal", "it ends too soon")

    def unexpected(token: re.Match[str]) -> InputError:
        line = text.count("\n", 0, token.start()) + 1
        return _malformed(origin, "a plain Python literal", f"line {line} has {token[0][:20]!r}")

    def build(token: re.Match[str], depth: int) -> Any:
        budget.spend(depth)
        if token["mark"] is None:
            return token["text"][1:-1] if token["text"] else number_or_text(token["word"])
        if token[0] not in "{[(":
            raise unexpected(token)
        closer, items = "}])"["{[(".index(token[0])], []
        while (token := next(tokens))[0] != closer:
            item = build(token, depth + 1)
            if closer == "}":
                if (token := next(tokens))[0] != ":":
                    raise unexpected(token)
                item = str(item), build(next(tokens), depth + 1)
            items.append(item)
            if (token := next(tokens))[0] == closer:
                break
            if token[0] != ",":
                raise unexpected(token)
        if not depth and (
            extra := next((t for t in _LITERAL_TOKEN.finditer(text, token.end()) if t.lastgroup), None)
        ):
            raise unexpected(extra)
        return _table(items, origin) if closer == "}" else items

    tokens = each_token()
    return build(next(tokens), 0)


def too_large(origin: str) -> InputError:
    return InputError(f"{origin} is over {MAX_FILE_BYTES // 10**6} MB, too large to be a calibration.")


class _Budget:
    def __init__(self, origin: str) -> None:
        self._origin = origin
        self.spent = 0

    def spend(self, depth: int, values: int = 1) -> int:
        self.spent += values
        if depth > MAX_DEPTH or self.spent > MAX_VALUES:
            raise InputError(
                f"{self._origin} is not a calibration: it holds over {MAX_VALUES:,} values, or nesting "
                f"deeper than {MAX_DEPTH}. Keep only the cameras' entries."
            )
        return self.spent


def _depth_of(value: Any) -> int:
    inner = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return max((1 + _depth_of(each) for each in inner), default=0)


def _table(pairs: Iterable[tuple[str, Any]], origin: str) -> dict[str, Any]:
    table: dict[str, Any] = {}
    for key, value in pairs:
        if key in table:
            raise InputError(f"{origin} gives '{key[:80]}' twice in one place. Remove or rename one.")
        table[key] = value
    return table


def _malformed(origin: str, language: str, reason: str) -> InputError:
    return InputError(
        f"{origin} is not {language} ({reason}). Correct it, or have its program write it again."
    )
