"""`usage` and `repartition`."""

from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer

from volition.cli.commands.running import Nats
from volition.cli.listing import table
from volition.cli.remote import AsJson, Url, talk
from volition.cli.store import Data, Mongo, store_settings
from volition.cli.terminal import emit, warn

if TYPE_CHECKING:
    from volition.client import Client
    from volition_contracts.usage import Usage

commands = typer.Typer()


@commands.command()
def usage(
    agent: Annotated[str | None, typer.Argument(metavar="[AGENT]", help="By default, all.")] = None,
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """Show what each agent holds in the store, and how fast that grows."""

    async def measure(client: "Client") -> list["Usage"]:
        names = [agent] if agent else [it.name for it in await client.agents()]
        return [await client.usage(name) for name in names]

    found = talk(url, measure)
    if as_json:
        return emit(*found)
    from rich.filesize import decimal

    table(
        [(it.agent, part) for it in found for part in it.parts],
        False,
        "No agent is deployed.",
        "agent part entries size a_day oldest",
        agent=lambda row: row[0],
        part=lambda row: row[1].part,
        entries=lambda row: f"{row[1].entries:,}",
        size=lambda row: decimal(row[1].bytes),
        a_day=lambda row: decimal(row[1].bytes_a_day) if row[1].bytes_a_day else None,
        oldest=lambda row: row[1].oldest,
    )
    if found:
        held, growth = sum(it.bytes for it in found), sum(it.bytes_a_day for it in found)
        print(f"In all {decimal(held)}, which grows by {decimal(growth)} a day before retention.")
    if left := sum(it.upgrading for it in found):
        print(f"{left:,} inputs and entries of history are not yet in blocks.")
    return None


@commands.command()
def repartition(
    partitions: Annotated[int, typer.Argument(metavar="COUNT", min=1, max=1024)],
    data: Data = None,
    nats: Nats = None,
    mongo: Mongo = None,
) -> None:
    """Change the number of partitions. Stop every Volition process first."""
    from volition.runtime import recovery, repartitioning

    settings = store_settings(data, mongo)
    settings.nats_url = None if data else nats or settings.nats_url
    warn(recovery.run(partial(repartitioning.repartition, partitions, warn), settings))
