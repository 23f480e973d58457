"""The command line. Each module in `commands` adds its own, and imports what they need on use."""

import pkgutil
from importlib import import_module

import typer

from volition.cli import commands


def build() -> typer.Typer:
    app = typer.Typer(
        help="Agents that run for months, notice things and act by themselves.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    for module in pkgutil.iter_modules(commands.__path__):
        app.add_typer(import_module(f"{commands.__name__}.{module.name}").commands)
    return app


def main() -> None:
    build()(prog_name="volition")
