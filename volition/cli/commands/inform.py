"""`observe`, `tell`, `assign` and `abandon`."""

import json
from collections import Counter
from collections.abc import AsyncIterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from volition.cli import listing
from volition.cli.arguments import (
    InputFile,
    either,
    goal_args,
    input_file,
    key_texts,
    typed_value,
)
from volition.cli.listing import done
from volition.cli.remote import AgentName, Args, AsJson, By, Subject, SubjectAfter, Url, talk
from volition.cli.terminal import FAILED, plain, say, stop, stopping_on, warn
from volition_shared.base.problems import unknown_name

if TYPE_CHECKING:
    from volition.client import Client
    from volition_contracts.views import Done, Receipt

commands = typer.Typer()

_SECTIONS = ("beliefs", "goals", "plans", "actions")


@commands.command()
def observe(
    agent: AgentName,
    inputs: Annotated[list[str], typer.Argument(metavar="INPUT...", help="FILE, T=FILE or -.")],
    source: Annotated[
        str | None, typer.Option("--type", metavar="T", help="The source that maps the rows.")
    ] = None,
    encoding: Annotated[str | None, typer.Option(help="By default it is detected.")] = None,
    again: Annotated[
        bool, typer.Option("--again", help="Take a file in even if it was imported before.")
    ] = False,
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """Send files to an agent, all in one instant. The same file again changes nothing."""
    from volition.cli.progress import showing_progress
    from volition_contracts.limits import HTTP_BODY_BYTES

    files = [input_file(each, source) for each in inputs]
    for file in files:
        if len(file.content) > HTTP_BODY_BYTES:
            stop(f"{file.name}: larger than the limit of {HTTP_BODY_BYTES // 2**20} MiB; split it")

    async def send(client: "Client") -> int:
        rejected = 0
        async with showing_progress(client, agent):
            async for name, receipt in _imported(client, agent, files, encoding, again):
                listing.receipt(name, receipt, as_json)
                rejected += receipt.rejected
        return rejected

    if talk(url, send):
        raise typer.Exit(FAILED)


async def _imported(
    client: "Client", agent: str, files: list[InputFile], encoding: str | None, again: bool
) -> AsyncIterator[tuple[str, "Receipt"]]:
    """Files that are too much for one request go one by one."""
    from volition.client import ClientError

    if len(files) > 1:
        try:
            receipts = await client.import_files(agent, files, encoding=encoding, again=again)
        except ClientError as error:
            if error.status != 413:
                raise
            sources = (await client.agent(agent)).definition.get("sources", {})
            for kind, count in Counter(file.source for file in files).items():
                mappings = found if isinstance(found := sources.get(kind, []), list) else [found]
                if count > 1 and any(it.get("snapshot") not in (None, False) for it in mappings):
                    stop(f"the files of {kind} are one snapshot, so they cannot go apart: {error}")
            warn(f"each file is an instant of its own, since {error}")
        else:
            for file, receipt in zip(files, receipts, strict=True):
                yield file.name, receipt
            return
    for name, content, kind in files:
        yield (
            name,
            await client.import_file(
                agent, content, name, type=kind, encoding=encoding, again=again
            ),
        )


# Unknown options become arguments, so that the value may be a negative number.
@commands.command(context_settings={"ignore_unknown_options": True})
def tell(
    agent: AgentName,
    belief: Annotated[str, typer.Argument(metavar="SUBJECT.PREDICATE")],
    value: Annotated[str, typer.Argument(metavar="VALUE", help="As in YAML; null retracts.")],
    confidence: Annotated[float | None, typer.Option(min=0, max=1)] = None,
    remove: Annotated[bool, typer.Option("--remove", help="Take it out of a set.")] = False,
    by: By = None,
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """Tell an agent one fact."""
    told = typed_value(value)
    for word in (agent, belief, *([value] if told == value else [])):
        if word.startswith("-") and not word[1:2].isdigit():
            stop(f"no such option: {word}; to tell that text, write it as '\"{word}\"'")
    subject, _, predicate = belief.rpartition(".")
    if not subject or not predicate:
        stop(f"{belief}: write it as SUBJECT.PREDICATE, such as host:web1.cpu")
    spelling = None if isinstance(told, str | None) else value
    receipt = talk(
        url,
        lambda client: client.tell(
            agent, subject, predicate, told, confidence=confidence, remove=remove, spelling=spelling
        ),
        by,
    )
    if as_json or receipt.rejected or not receipt.settled:
        listing.receipt(belief, receipt, as_json)
    else:
        for warning in receipt.warnings:
            warn(warning)
        say(plain(f"Told {agent} {belief} = {spelling or json.dumps(told, ensure_ascii=False)}."))
    if receipt.rejected:
        raise typer.Exit(FAILED)


@commands.command()
def assign(
    agent: AgentName,
    goal: Annotated[str | None, typer.Argument(metavar="[GOAL]")] = None,
    about: SubjectAfter = None,
    subject: Subject = None,
    arg: Args = None,
    file: Annotated[
        Path | None, typer.Option(help="A new goal, with the plans, beliefs and actions it needs.")
    ] = None,
    by: By = None,
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """Have an agent pursue a declared goal or, with --file, a new one."""
    additions = None
    if file is not None:
        goal, additions = _new_goal(file, goal)
    if goal is None:
        stop("name a goal, or give a new one with --file")
    entity, texts = either(about, subject), key_texts(arg, "--arg")

    async def send(client: "Client") -> "Done":
        definition = (await client.agent(agent)).definition if texts else {}
        args = goal_args(texts, definition, goal, additions)
        return await client.assign(agent, goal, entity, args=args, additions=additions)

    done(talk(url, send, by), as_json)


def _new_goal(file: Path, name: str | None) -> tuple[str, dict[str, Any]]:
    """The file has sections as an agent file does. Without `goals`, its other keys are the goal."""
    from volition_shared.language.agentfile.documents import FileError
    from volition_shared.language.agentfile.reading import read_yaml

    with stopping_on(FileError):
        content = read_yaml(file).value
    if not isinstance(content, dict):
        stop(f"{file}: expected the sections {', '.join(_SECTIONS)}, or the keys of one goal")
    additions = {key: value for key, value in content.items() if key in _SECTIONS}
    rest = {key: value for key, value in content.items() if key not in _SECTIONS}
    if rest and "goals" in additions:
        stop(f"{file}: {unknown_name('section', str(next(iter(rest))), _SECTIONS)}")
    if rest:
        additions["goals"] = {name or file.stem: rest}
    goals = additions.get("goals")
    if name is None and not (isinstance(goals, dict) and len(goals) == 1):
        stop(f"{file} does not hold exactly one goal, so name the one to pursue")
    return name or next(iter(additions["goals"])), additions


@commands.command()
def abandon(
    agent: AgentName,
    goal: Annotated[str, typer.Argument(metavar="GOAL", help="Its name, or an activation's id.")],
    about: SubjectAfter = None,
    subject: Subject = None,
    by: By = None,
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """End a live goal, for one subject or for all."""
    entity = either(about, subject)
    done(talk(url, lambda client: client.abandon(agent, goal, entity), by), as_json)
