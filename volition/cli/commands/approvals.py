"""`approvals`, `approve`, `reject` and `resolve`."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer

from volition.cli.arguments import key_values, typed_value
from volition.cli.remote import AnyAgent, AsJson, By, Url, talk
from volition.cli.terminal import stop

if TYPE_CHECKING:
    from volition.client import Client
    from volition_contracts.views import ActionView, Done

commands = typer.Typer()

Names = Annotated[
    list[str], typer.Argument(metavar="[AGENT] KEY", help="As `volition approvals` lists it.")
]
Note = Annotated[str | None, typer.Option("--note", "--reason", help="Kept with the answer.")]

_AWAITED = {"approval": "an approval", "unknown": "its outcome"}


async def _answer(
    client: "Client", names: list[str], status: str, send: "Callable[[str, str], Awaitable[Done]]"
) -> "Done":
    """Call `send` with the agent and key of the action that is meant, or of the decision named."""
    import asyncio
    from difflib import get_close_matches

    from volition.client import ClientError

    if len(names) > 2:
        raise ClientError("give one action's key, with or without its agent before it", 400)
    agent, key = names[0] if len(names) == 2 else None, names[-1]
    # A key from a NATS subscriber can be a little ahead of the documents.
    for pause in (0,) if agent else (0, 0.2, 0.5, 1):
        await asyncio.sleep(pause)
        waiting = await client.actions(agent, status=status)
        for action in waiting:
            if key in (action.key, action.decision):
                return await send(action.agent, action.key)
    if agent is not None:
        try:
            return await send(agent, key)
        except ClientError as error:
            if error.status != 404:
                raise
    if meant := get_close_matches(key, [action.key for action in waiting], n=1, cutoff=0.8):
        raise ClientError(f"unknown action key {key}; did you mean {meant[0]}?", 404)
    # Coming too late is a refusal, and not bad usage.
    raise ClientError(
        f"no action with the key {key} waits for {_AWAITED[status]}; it may have been answered "
        "or have ended. `volition approvals` lists those that wait",
        409,
    )


@commands.command()
def approvals(agent: AnyAgent = None, url: Url = None, as_json: AsJson = False) -> None:
    """List the actions that wait for an approval, or whose outcome is unknown."""
    from volition.cli.listing import table

    async def read(client: "Client") -> "list[ActionView]":
        found = await client.approvals(agent) + await client.actions(agent, status="unknown")
        return sorted(found, key=lambda action: action.since)

    table(
        talk(url, read),
        as_json,
        "Nothing waits for an answer.",
        {
            "key": lambda action: action.key,
            "agent": lambda action: action.agent,
            "needs": lambda action: "approval" if action.status == "approval" else "resolve",
            "action": lambda action: action.action,
            "subject": lambda action: action.subject,
            "expires": lambda action: action.due,
            "args": lambda action: action.args,
        },
    )


@commands.command()
def approve(
    names: Names,
    edit: Annotated[
        list[str] | None,
        typer.Option("--edit", "--arg", metavar="K=V", help="Change an argument first."),
    ] = None,
    note: Note = None,
    by: By = None,
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """Let an action run."""
    from volition.cli.listing import done

    edits = key_values(edit, "--edit")

    async def answer(client: "Client") -> "Done":
        return await _answer(
            client, names, "approval", partial(client.approve, edits=edits, note=note)
        )

    done(talk(url, answer, by), as_json)


@commands.command()
def reject(
    names: Names, note: Note = None, by: By = None, url: Url = None, as_json: AsJson = False
) -> None:
    """Refuse an action. Its step fails."""
    from volition.cli.listing import done

    async def answer(client: "Client") -> "Done":
        return await _answer(client, names, "approval", partial(client.reject, note=note))

    done(talk(url, answer, by), as_json)


@commands.command()
def resolve(
    names: Names,
    ok: Annotated[bool, typer.Option("--ok", "--succeeded", help="It was done.")] = False,
    failed: Annotated[bool, typer.Option("--failed", help="It was not.")] = False,
    result: Annotated[str | None, typer.Option(help="What it gave, as JSON or text.")] = None,
    error: Annotated[str | None, typer.Option(help="What went wrong.")] = None,
    by: By = None,
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """Say how an action ended whose outcome is unknown."""
    from volition.cli.listing import done

    if ok == failed:
        stop("say how it ended, with either --ok or --failed")
    given = None if result is None else typed_value(result)

    async def answer(client: "Client") -> "Done":
        send = partial(client.resolve, ok=ok, result=given, error=error)
        return await _answer(client, names, "unknown", send)

    done(talk(url, answer, by), as_json)
