"""Usage and help as the manual writes them. Typer's own would show `{SOURCE...}... <list[str]>`."""

import re
from typing import Any

import typer
from typer.core import TyperCommand

_PLAIN_TYPES = {"<int>": "N", "<int range>": "N", "<float>": "N", "<str>": "TEXT", "<path>": "PATH"}


class Command(TyperCommand):
    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        return [*(name for name, _ in self.entries(ctx, "argument")), "[OPTIONS]"]

    def format_options(self, ctx: Any, formatter: Any) -> None:
        for kind in ("argument", "option"):
            if entries := self.entries(ctx, kind):
                with formatter.section(f"{kind.title()}s"):
                    formatter.write_dl(entries)

    def entries(self, context: Any, kind: str) -> list[tuple[str, str]]:
        """How each argument or option is typed, and its help."""
        entries = []
        for parameter in self.get_params(context):
            if parameter.param_type_name == kind and (record := parameter.get_help_record(context)):
                name = re.sub(r"<.*>", lambda found: _PLAIN_TYPES.get(found[0], found[0][1:-1]), record[0])
                entries.append((parameter.metavar or name if kind == "argument" else name, record[1]))
        return entries


def use_plain_help(app: typer.Typer) -> None:
    for command in app.registered_commands:
        command.cls = Command
    for group in app.registered_groups:
        assert group.typer_instance
        use_plain_help(group.typer_instance)
