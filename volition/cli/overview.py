"""The list of commands in `volition --help`, in the order in which one comes to need them."""

from typing import Any

from typer.core import TyperGroup

SECTIONS = {
    "Write an agent, with no server": "demo init draft check probe test replay evaluate",
    "See whether it helps": "backtest tune impact",
    "Run": "run serve mcp deploy connect versions rollback agents pause resume nudge remove",
    "Inform and steer": "observe tell assign abandon run-plan reset release",
    "Set rules for all agents": "policy list halt",
    "Answer": "approvals approve reject answer resolve",
    "Look": "tail beliefs history goals intentions plans promises recall why why-not",
    "Look after": "audit dead-letters export keys usage",
    "Work on the store": "backup restore repartition start-over rewind",
}


class Overview(TyperGroup):
    # The two arguments are click's, which some versions of Typer keep private.
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        width = max(map(len, self.commands))
        for title, names in SECTIONS.items():
            rows = [
                (name.ljust(width), self.commands[name].get_short_help_str(limit=200))
                for name in names.split()
            ]
            with formatter.section(title):
                formatter.write_dl(rows)
