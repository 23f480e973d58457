"""`demo`."""

from typing import Annotated

import typer

from volition.cli.terminal import stop

commands = typer.Typer()


@commands.command()
def demo(
    serve: Annotated[
        bool, typer.Option("--serve", help="Run a live system instead, and open its console.")
    ] = False,
    port: Annotated[int, typer.Option(min=1, max=65535, help="For --serve.")] = 8710,
    as_json: Annotated[bool, typer.Option("--json", help="Print only the decisions.")] = False,
) -> None:
    """Tell a short story on a virtual clock. It needs no server, key or download."""
    if serve and as_json:
        stop("--json is for the story, not for --serve")
    if serve:
        from volition.demo import live

        live.serve(port)
    else:
        from volition.demo import tell

        tell(as_json=as_json)
