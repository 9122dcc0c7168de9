"""Changing a rig file while keeping its comments, order and spelling."""

from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

from foundation.errors import InputError
from foundation.outputs import new_file
from rig.settings.rig_file import Rig, parse_rig, plain_key
from rig.settings.sections import plain_word


class RigDraft:
    """A place is the names of the tables and then the key, as in `("trigger", "mode")`."""

    def __init__(self, text: str) -> None:
        try:
            self._document = tomlkit.parse(text)
        except (TOMLKitError, RecursionError) as error:
            raise InputError(f"The rig file is not valid TOML: {error}.") from None

    @property
    def text(self) -> str:
        return self._document.as_string()

    def get(self, *place: str, default: Any = None) -> Any:
        found: Any = self._document.unwrap()
        for name in place:
            if not isinstance(found, dict) or (key := _spelling(found, name)) not in found:
                return default
            found = found[key]
        return found

    def sensors(self, kind: str) -> list[str]:
        names = self.get("sensors", default={})
        return [name for name in names if plain_word(self.get("sensors", name, "kind")) == kind]

    def set(self, *place: str, value: Any) -> None:
        """None removes the key or table."""
        if value == self.get(*place):
            return
        table: Any = self._document
        for name in place[:-1]:
            if (key := _spelling(table, name)) not in table:
                table[key] = tomlkit.table(is_super_table=name == "sensors" and table is self._document)
            table = table[key]
        if value is None:
            del table[_spelling(table, place[-1])]
        else:
            table[_spelling(table, place[-1])] = value

    def save(self, path: Path) -> Rig:
        """Only if it is a valid rig."""
        rig = parse_rig(self.text, path)
        with new_file(path, overwrite=True) as draft:
            draft.write_text(self.text, encoding="utf-8")
        return rig


def _spelling(table: Any, name: str) -> str:
    return next((key for key in table if plain_key(key) == plain_key(name)), name)
