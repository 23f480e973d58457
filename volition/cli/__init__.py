"""The command line. Each module in `commands` adds its own, and imports what they need on use."""

import pkgutil
from importlib import import_module
from typing import Annotated

import typer

from volition.cli import commands
from volition.cli.overview import Overview


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"volition {version('volition')}")
        raise typer.Exit


def _options(
    _version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Agents that run for months, notice things and act by themselves."""


def build() -> typer.Typer:
    app = typer.Typer(
        cls=Overview,
        callback=_options,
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
