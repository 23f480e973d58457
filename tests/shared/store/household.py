"""A tenant under a policy, with something in each thing that its agents share."""

from functools import partial

from tests.shared.store.office import KEY, believe, decided
from tests.support.rig import until
from volition import Agent, Client

NAME = "member"
POLICY = {
    "policy": "house",
    "rules": {
        "quiet": {"tags": ["outreach"], "forbid": "listed('opted_out', args.to)"},
        "budget": {"tags": ["outreach"], "limit": {"rate": "1/5000w", "per": "to"}},
    },
    "lists": {"opted_out": []},
}
CALM = {
    "each": "host",
    "maintain": "default(unusual(host.load), 0) > 1",
    "holdout": {"share": 0.5, "within": "3bd"},
}
QUICK = {"each": "host", "maintain": "host.load < 1", "holdout": {"share": 0.5, "within": "1s"}}
TO = {"to": "{{ event.data.to }}"}
MEMBER = {
    "agent": NAME,
    "beliefs": {"debt.paid": "bool", "host.load": "number"},
    "goals": {name: {"on": name} for name in ("write", "vow", "flop")}
    | {"note": {"each": "case", "on": "note"}, "calm": CALM, "quick": QUICK},
    "plans": {
        "write": {"goal": "write", "steps": [{"do": "mail", "with": TO}]},
        "note": {"goal": "note", "steps": [{"do": "digest", "with": TO}]},
        "vow": {
            "goal": "vow",
            "steps": [{"promise": "pay", "that": "debt.paid", "within": "5000w"}],
        },
        "flop": {
            "goal": "flop",
            "breaker": {"failures": 1, "within": "1h"},
            "steps": [{"fail": "x"}],
        },
    },
    "actions": {"mail": {"tags": ["outreach"]}, "digest": {"batch": {"window": "5000w", "max": 2}}},
}


def _to(kind, person):
    return {"type": kind, "subject": f"case:{person}", "data": {"to": person}}


async def begin(runtime):
    async with Client(runtime.url, KEY) as client:
        await client.apply_policy(POLICY)
        await client.change_list("opted_out", add=["no"])
        await client.deploy(Agent.from_dict(MEMBER))
        events = [_to("write", "ada"), _to("write", "ada"), _to("note", "first")]
        await client.observe(NAME, [*events, {"type": "vow"}, {"type": "flop"}])
        await client.observe(NAME, believe("host:a", "load", 5))
        for kind in ("action.succeeded", "action.deferred", "promise.made", "plan.tripped"):
            await decided(runtime, NAME, kind)


async def _in_experiment(client, count):
    [calm] = await client.impact(NAME, "calm")
    return calm.waiting == count


async def _deferred_mail(client):
    return [it for it in await client.actions(NAME, status="deferred") if it.action == "mail"]


async def assert_goes_on(runtime):
    async with Client(runtime.url, KEY) as client:
        await client.observe(NAME, _to("note", "second"))
        assert await client.members("opted_out", "NO")
        await client.observe(NAME, believe("debt", "paid", True))
        await client.reset(NAME, "flop")
        for kind in ("promise.kept", "plan.reset"):
            await decided(runtime, NAME, kind)
        [digest] = await decided(runtime, NAME, "action.requested", action="digest")
        assert digest["data"]["args"] == {"items": [{"to": "first"}, {"to": "second"}]}
        [waiting] = await until(partial(_deferred_mail, client))
        await client.observe(NAME, believe("host:b", "load", 5))
        await until(partial(_in_experiment, client, 2))
        await client.remove_policy()
        await decided(runtime, NAME, "action.succeeded", key=waiting.key)
