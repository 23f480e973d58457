"""The client's calls: one for each route of the gateway."""

import json
from base64 import b64encode
from collections.abc import AsyncIterator, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Self, TypeAlias, TypeVar
from weakref import WeakSet

from pydantic import BaseModel

from volition.client.connection import Connection, route
from volition.client.members import portions
from volition.client.stream import DecisionStream
from volition.client.worker import Handler, Worker
from volition_contracts import views
from volition_contracts.approvals import AnsweredView, ApprovalView
from volition_contracts.audit import AuditEntry, VersionView
from volition_contracts.decision import Decision
from volition_contracts.impact import Impact
from volition_contracts.names import Json
from volition_contracts.observation import Observation
from volition_contracts.overview import EntityRow, EntityView, Overview
from volition_contracts.policy import MemberView, PolicyView
from volition_contracts.requests import Scope
from volition_contracts.usage import Usage

if TYPE_CHECKING:
    from volition.agent import Agent

ViewT = TypeVar("ViewT", bound=BaseModel)
Observable: TypeAlias = Observation | Mapping[str, Json]
Values: TypeAlias = Mapping[str, Json] | None


def _plain(observation: Observable) -> Json:
    if isinstance(observation, Observation):
        return observation.model_dump(mode="json", exclude_unset=True)
    return observation


def _of(agent: str | None, *parts: str) -> str:
    """A route of one agent or, with `None`, of the whole tenant."""
    return route(*parts) if agent is None else route("agents", agent, *parts)


class Client:
    """A running Volition. `url` and `api_key` default to `VOLITION_URL` and `VOLITION_API_KEY`.

    `by` names the person whose commands these are. Every call raises `ClientError`. Lists come
    whole, and take the query parameters of their routes as keywords.
    """

    def __init__(
        self,
        url: str | None = None,
        api_key: str | None = None,
        *,
        by: str | None = None,
        timeout: float = 90,
    ) -> None:
        self._use(Connection(url, api_key, timeout), by)

    def _use(self, connection: Connection, by: str | None) -> None:
        self._connection = connection
        self._by = by or None
        self._streams: WeakSet[DecisionStream] = WeakSet()

    @property
    def trailing_lists(self) -> int:
        """How many of the lists so far were older than what their agent had decided."""
        return self._connection.trailing_lists

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_error: object) -> None:
        await self.close()

    async def close(self) -> None:
        await self._close_streams()
        await self._connection.close()

    async def _close_streams(self) -> None:
        # A loop that was left with `break` keeps its stream open, and asyncio, which closes all
        # the stream's nested generators at once, would complain of it at exit.
        for stream in list(self._streams):
            with suppress(RuntimeError):  # Another task is reading it.
                await stream.aclose()

    async def observe(
        self, agent: str, observations: Observable | Iterable[Observable], *, wait: bool = False
    ) -> views.Receipt:
        """Returns once they are stored or, with `wait`, once the agent has taken them in."""
        if isinstance(observations, str | bytes):
            raise TypeError(
                "observe takes observations, not text; import_file takes a file's bytes"
            )
        one = isinstance(observations, Observation | Mapping)
        body = _plain(observations) if one else list(map(_plain, observations))  # type: ignore[arg-type]
        return await self._post(views.Receipt, _of(agent, "observations"), body, wait=wait)

    async def import_file(
        self,
        agent: str,
        content: bytes,
        name: str,
        *,
        type: str | None = None,
        encoding: str | None = None,
        again: bool = False,
    ) -> views.Receipt:
        """A file of observations or, with `type`, of rows. It counts once, unless sent `again`."""
        query = {"type": type, "filename": name, "encoding": encoding, "wait": True}
        query |= {"again": True} if again else {}
        path, unknown = _of(agent, "imports"), "application/octet-stream"
        answer = await self._connection.send("POST", path, query, content, unknown)
        return views.Receipt.model_validate(answer)

    async def import_files(
        self,
        agent: str,
        files: Iterable[tuple[str, bytes, str | None]],
        *,
        encoding: str | None = None,
        again: bool = False,
    ) -> list[views.Receipt]:
        """Several in one instant. Each is its name, its content and its `type`, or `None`."""
        sent = [
            {"name": name, "content": b64encode(content).decode(), "type": source}
            for name, content, source in files
        ]
        path = _of(agent, "imports", "together")
        body = {"files": sent, "encoding": encoding, **({"again": True} if again else {})}
        answer = await self._connection.call("POST", path, body, wait=True)
        return [views.Receipt.model_validate(receipt) for receipt in answer]

    async def tell(
        self,
        agent: str,
        subject: str,
        predicate: str,
        value: Json,
        *,
        confidence: float | None = None,
        remove: bool = False,
        spelling: str | None = None,
    ) -> views.Receipt:
        """A `value` of `None` retracts the belief. With `remove`, it is taken out of a set.

        `spelling` is how a person typed the value, such as `1.10`, for a belief that is text.
        """
        body = self._signed(
            subject=subject, predicate=predicate, value=value, confidence=confidence, remove=remove
        )
        if spelling is not None:
            body["spelling"] = spelling
        return await self._post(views.Receipt, _of(agent, "tell"), body, wait=True)

    def decisions(
        self,
        agent: str,
        *,
        type: str | Sequence[str] | None = None,
        cursor: str | None = None,
        follow: bool = True,
        **filters: Json,
    ) -> DecisionStream:
        """From the first, from a `cursor`, or with `cursor="now"` only new ones."""
        stream = DecisionStream(self._connection, agent, {"type": type, **filters}, cursor, follow)
        self._streams.add(stream)
        return stream

    async def latest(self, agent: str, count: int, **filters: Json) -> tuple[list[Decision], str]:
        """The last decisions, oldest first, and the cursor from which to follow on."""
        path, query = _of(agent, "decisions"), {"order": "newest", **filters}
        page = await self._get(views.DecisionPage, path, limit=min(count or 1, 1_000), **query)
        found, position = page.items, page.position
        while page.next is not None and len(found) < count:
            page = await self._get(views.DecisionPage, path, limit=1_000, cursor=page.next, **query)
            found += page.items
        return found[:count][::-1], position

    async def worker(
        self, agent: str, handlers: Mapping[str, Handler] | Handler, *, concurrency: int = 16
    ) -> None:
        """Carry out the agent's `via: worker` actions until cancelled.

        A handler takes the `action.requested` decision, and may be plain or async.
        """
        await Worker(self._connection, agent, handlers, concurrency).run()

    async def deploy(
        self, agent: "Agent | str | Path", *, name: str | None = None, params: Values = None
    ) -> views.AgentView:
        """Takes an agent, or the path of its file."""
        own, body = self._deployment(agent, params)
        answer = await self._connection.call("PUT", route("agents", name or own), body)
        return views.AgentView.model_validate(answer)

    async def preview(
        self, agent: "Agent | str | Path", *, name: str | None = None, params: Values = None
    ) -> views.Preview:
        """What `deploy` would start, stop and send at once. It changes nothing."""
        own, body = self._deployment(agent, params)
        return await self._post(views.Preview, _of(name or own, "preview"), body)

    async def impact(self, agent: str, goal: str | None = None) -> list[Impact]:
        """For each goal with a `holdout`, how the treated have fared against the held out."""
        return await self._list(Impact, _of(agent, "impact"), goal=goal)

    def _deployment(self, agent: "Agent | str | Path", params: Values) -> tuple[str, Json]:
        if isinstance(agent, str | Path):
            from volition.agent import Agent

            agent = Agent.from_file(agent)
        deploy = agent._deployment(dict(params or {}))
        python = deploy.python and asdict(deploy.python)
        definition = json.loads(deploy.definition)
        return agent.name, self._signed(definition=definition, params=deploy.params, python=python)

    async def authorize(
        self, agent: str, connection: str, redirect_uri: str
    ) -> views.Authorization:
        """Begin a connection's browser flow. A person opens its `url`; `connect` ends it."""
        path = _of(agent, "connections", connection, "authorize")
        return await self._post(views.Authorization, path, {"redirect_uri": redirect_uri})

    async def connect(
        self, agent: str, connection: str, ticket: str, redirected_to: str
    ) -> views.Done:
        """`redirected_to` is the whole address to which the provider sent the browser."""
        body = {"ticket": ticket, "redirected_to": redirected_to}
        return await self._post(views.Done, _of(agent, "connections", connection, "grant"), body)

    async def versions(self, agent: str) -> list[VersionView]:
        """Oldest first."""
        return await self._list(VersionView, _of(agent, "versions"))

    async def rollback(self, agent: str, version: str | int | None = None) -> views.AgentView:
        """To a version or its number or, by default, to the one before."""
        body = self._signed(version=version)
        return await self._post(views.AgentView, _of(agent, "rollback"), body)

    async def audit(self, agent: str | None = None, **filters: Json) -> list[AuditEntry]:
        """Who changed what, in one agent or in the whole tenant."""
        return await self._list(AuditEntry, _of(agent, "audit"), **filters)

    async def agents(self) -> list[views.AgentView]:
        return await self._list(views.AgentView, route("agents"))

    async def agent(self, agent: str) -> views.AgentDetail:
        return await self._get(views.AgentDetail, route("agents", agent))

    async def usage(self, agent: str) -> Usage:
        """What it holds in the store, and how fast that grows."""
        return await self._get(Usage, _of(agent, "usage"))

    async def pause(self, agent: str) -> views.Done:
        return await self._post(views.Done, _of(agent, "pause"), self._signed())

    async def resume(self, agent: str) -> views.Done:
        return await self._post(views.Done, _of(agent, "resume"), self._signed())

    async def nudge(self, agent: str) -> views.Done:
        return await self._post(views.Done, _of(agent, "nudge"), self._signed())

    async def remove(self, agent: str) -> views.Done:
        return await self._delete(route("agents", agent), by=self._by)

    async def remove_tenant(self, tenant: str) -> views.Done:
        return await self._delete(route("tenant"), confirm=tenant)

    async def assign(
        self,
        agent: str,
        goal: str,
        subject: str | None = None,
        *,
        args: Values = None,
        additions: Values = None,
    ) -> views.Done:
        body = self._signed(goal=goal, subject=subject, args=args or {}, additions=additions)
        return await self._post(views.Done, _of(agent, "goals"), body)

    async def abandon(self, agent: str, goal: str, subject: str | None = None) -> views.Done:
        path = _of(agent, "goals", goal, "abandon")
        return await self._post(views.Done, path, self._signed(subject=subject))

    async def run_plan(
        self,
        agent: str,
        plan: str,
        subject: str | None = None,
        *,
        args: Values = None,
        dry_run: bool = False,
    ) -> views.PlanRun:
        body = self._signed(subject=subject, args=args or {}, dry_run=dry_run)
        return await self._post(views.PlanRun, _of(agent, "plans", plan, "run"), body)

    async def approve(
        self, agent: str, key: str, *, edits: Values = None, note: str | None = None
    ) -> views.ActionOutcome:
        body = self._signed(approve=True, edits=edits or {}, note=note)
        return await self._post(views.ActionOutcome, _of(agent, "approvals", key), body)

    async def reject(self, agent: str, key: str, *, note: str | None = None) -> views.ActionOutcome:
        body = self._signed(approve=False, note=note)
        return await self._post(views.ActionOutcome, _of(agent, "approvals", key), body)

    async def answer(
        self, agent: str, key: str, answer: str | float | bool, *, note: str | None = None
    ) -> views.ActionOutcome:
        """Answer the question of an `ask` step."""
        body = self._signed(answer=answer, note=note)
        return await self._post(views.ActionOutcome, _of(agent, "questions", key), body)

    async def resolve(
        self, agent: str, key: str, *, ok: bool, result: Json = None, error: str | None = None
    ) -> views.ActionOutcome:
        body = self._signed(ok=ok, result=result, error=error)
        return await self._post(views.ActionOutcome, _of(agent, "actions", key, "resolve"), body)

    async def outcome(self, key: str, agent: str | None = None) -> views.ActionOutcome | None:
        """What has come of an action that a person was asked about, if there is one."""
        found = await self._list(views.ActionOutcome, _of(agent, "outcomes"), key=key)
        return found[0] if found else None

    async def beliefs(self, agent: str, **filters: Json) -> list[views.BeliefView]:
        return await self._list(views.BeliefView, _of(agent, "beliefs"), **filters)

    async def history(self, agent: str, **filters: Json) -> list[views.HistoryView]:
        return await self._list(views.HistoryView, _of(agent, "history"), **filters)

    async def goals(self, agent: str, **filters: Json) -> list[views.GoalView]:
        return await self._list(views.GoalView, _of(agent, "goals"), **filters)

    async def intentions(self, agent: str, **filters: Json) -> list[views.IntentionView]:
        return await self._list(views.IntentionView, _of(agent, "intentions"), **filters)

    async def plans(self, agent: str) -> list[views.PlanView]:
        return (await self._get(views.Page[views.PlanView], _of(agent, "plans"))).items

    async def actions(self, agent: str | None = None, **filters: Json) -> list[views.ActionView]:
        return await self._list(views.ActionView, _of(agent, "actions"), **filters)

    async def approvals(
        self, agent: str | None = None, *, person: str | None = None
    ) -> list[ApprovalView]:
        """With `person`, those that name them and that they have not answered."""
        return await self._list(ApprovalView, _of(agent, "approvals"), **{"for": person})

    async def questions(
        self, agent: str | None = None, *, person: str | None = None
    ) -> list[ApprovalView]:
        return await self._list(ApprovalView, _of(agent, "questions"), **{"for": person})

    async def answers(self, agent: str | None = None) -> list[AnsweredView]:
        """What people have answered in the last seven days, newest first."""
        return await self._list(AnsweredView, _of(agent, "answers"))

    async def overview(self, agent: str) -> Overview:
        return await self._get(Overview, _of(agent, "overview"))

    async def entities(self, agent: str, **filters: Json) -> list[EntityRow]:
        return await self._list(EntityRow, _of(agent, "entities"), **filters)

    async def entity(self, agent: str, key_or_name: str) -> EntityView:
        return await self._get(EntityView, _of(agent, "entities", key_or_name))

    async def dead_letters(self, agent: str | None = None) -> list[views.DeadLetterView]:
        return await self._list(views.DeadLetterView, _of(agent, "dead-letters"))

    async def resend(self, agent: str, letter: str, mended: Json = None) -> views.Receipt:
        path = _of(agent, "dead-letters", letter, "resend")
        return await self._post(views.Receipt, path, {"observation": _plain(mended)})

    async def recall(self, agent: str, text: str, **filters: Json) -> list[views.EpisodeView]:
        page = views.Page[views.EpisodeView]
        return (await self._get(page, _of(agent, "recall"), text=text, **filters)).items

    async def export(
        self, agent: str, *, since: datetime | None = None, until: datetime | None = None
    ) -> AsyncIterator[bytes]:
        """The recorded input, as pieces of a JSON Lines file."""
        query = {"since": since, "until": until}
        async with self._connection.open("GET", _of(agent, "export"), query) as response:
            async for chunk in response.aiter_bytes():
                yield chunk

    async def why(self, decision: str, agent: str | None = None) -> views.Explanation:
        return await self._get(views.Explanation, _of(agent, "decisions", decision, "why"))

    async def why_not(self, agent: str, goal: str, subject: str | None = None) -> views.WhyNot:
        path = _of(agent, "goals", goal, "why-not")
        return await self._get(views.WhyNot, path, subject=subject)

    async def reset(self, agent: str, plan: str) -> views.Done:
        """Let a plan whose breaker has tripped be chosen again."""
        return await self._post(views.Done, _of(agent, "plans", plan, "reset"), self._signed())

    async def promises(self, agent: str, **filters: Json) -> list[views.PromiseView]:
        return await self._list(views.PromiseView, _of(agent, "promises"), **filters)

    async def release(self, agent: str, key: str, *, note: str | None = None) -> views.Done:
        """Let the agent off a promise."""
        path = _of(agent, "promises", key, "release")
        return await self._post(views.Done, path, self._signed(note=note))

    async def policy(self) -> PolicyView:
        return await self._get(PolicyView, route("policy"))

    async def apply_policy(self, policy: str | Path | Mapping[str, Json]) -> PolicyView:
        """Takes a policy file's path, or its content. Raises `AgentError` if it is not valid."""
        from volition.policies import load_policy

        body = self._signed(policy=load_policy(policy).model_dump(mode="json", exclude_unset=True))
        return PolicyView.model_validate(await self._connection.call("PUT", route("policy"), body))

    async def remove_policy(self) -> views.Done:
        return await self._delete(route("policy"), by=self._by)

    async def halt(self, reason: str | None = None) -> views.Done:
        return await self._post(views.Done, route("halt"), self._signed(reason=reason))

    async def lift_halt(self) -> views.Done:
        return await self._delete(route("halt"), by=self._by)

    async def members(self, name: str, member: str | None = None) -> list[MemberView]:
        """Of one of the policy's lists. With `member`, that one alone, if it is listed."""
        return await self._list(MemberView, route("lists", name), member=member)

    async def change_list(
        self,
        name: str,
        *,
        add: Iterable[str] = (),
        remove: Iterable[str] = (),
        for_: str | None = None,
        until: datetime | None = None,
    ) -> views.Done:
        """Many members go in several requests. If one of those fails, it is safe to repeat all."""
        stay = {"for": for_, "until": until}
        bodies: list[dict[str, Json]] = [{"remove": it} for it in portions(name, remove)]
        bodies += [{"add": it, **stay} for it in portions(name, add)]
        for body in bodies or [{}]:
            done = await self._post(views.Done, route("lists", name), self._signed(**body))
        count = sum(len(body.get("add") or body["remove"]) for body in bodies)
        return views.Done(summary=f"Changed {count:,} members of {name}.") if bodies[1:] else done

    async def keys(self) -> list[views.KeyView]:
        return (await self._get(views.Page[views.KeyView], route("keys"))).items

    async def create_key(
        self, name: str, scopes: Sequence[Scope], *, person: str | None = None
    ) -> views.NewKey:
        body = {"name": name, "scopes": scopes, **({"person": person} if person else {})}
        return await self._post(views.NewKey, route("keys"), body, by=self._by)

    async def revoke_key(self, key_id: str) -> views.Done:
        return await self._delete(route("keys", key_id), by=self._by)

    def _signed(self, **body: Json) -> dict[str, Json]:
        return {**body, "by": self._by}

    async def _get(self, view: type[ViewT], path: str, /, **query: Json) -> ViewT:
        return view.model_validate(await self._connection.call("GET", path, **query))

    async def _post(self, view: type[ViewT], path: str, body: Json = None, **query: Json) -> ViewT:
        return view.model_validate(await self._connection.call("POST", path, body, **query))

    async def _delete(self, path: str, **query: Json) -> views.Done:
        return views.Done.model_validate(await self._connection.call("DELETE", path, **query))

    async def _list(self, view: type[ViewT], path: str, /, **query: Json) -> list[ViewT]:
        return [view.model_validate(item) async for item in self._connection.items(path, **query)]
