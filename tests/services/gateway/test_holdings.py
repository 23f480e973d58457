"""An agent's counts, and `volition usage`."""

import pytest

from tests.support.gateway import Live, eventually, fact
from volition_shared.base.settings import Settings


@pytest.fixture(params=["embedded", pytest.param("stack", marks=pytest.mark.servers)])
def place(request, tmp_path, unique):
    servers = ("nats_url", "mongo_url") if request.param == "stack" else ()
    urls = {name: request.getfixturevalue(name) for name in servers}
    return Settings(data=tmp_path, port=0, prefix=unique, database=unique, **urls)


def counts(agent):
    held = agent.http.get(agent.path).json()
    return [held[name] for name in ("beliefs", "goals", "intentions", "actions")]


def test_counts_follow_changes_through_a_restart_without_counting_documents(place, monkeypatch):
    with Live(place) as live:
        agent = live.deploy(name="a")
        agent.observe(*(fact(f"host:{it}", "down", True) for it in "xyz"), fact("s", "p", 1))
        wanted = [4, {"in_progress": 3}, {"running": 3}, {"approval": 3}]
        eventually(lambda: counts(agent) == wanted)
        agent.observe(fact("s", "p", None))
    with Live(place) as live:
        monkeypatch.setattr(live.runtime.context.store, "count", None)
        agent.http = live.http
        agent.observe(fact("host:x", "down", False), fact("host:y", "down", None))
        wanted = [2, {"in_progress": 1}, {"running": 1}, {"approval": 1}]
        eventually(lambda: counts(agent) == wanted)


def test_usage_says_what_each_agent_holds_and_how_fast_it_grows(place):
    with Live(place) as live:
        agent, idle = live.deploy(name="busy"), live.deploy(name="idle")
        agent.observe(*(fact(f"host:{n % 20}", "cpu", n % 89) for n in range(900)))
        agent.observe(fact("host:1", "cpu", 99))

        def parts():
            found = {it["part"]: it for it in agent.get("usage").json()["parts"]}
            return found["history"]["entries"] == 901 and found["decisions"]["entries"] and found

        held = eventually(parts)
        assert held["inputs"]["entries"] == 902
        assert 0 < held["history"]["bytes"] < 40 * 901 < held["history"]["bytes_a_day"]
        assert (held["state"]["bytes"] > 0, held["state"]["bytes_a_day"]) == (True, 0)
        assert idle.get("usage").json()["bytes"] < agent.get("usage").json()["bytes"]
        assert [it["agent"] for it in live.cli("usage", "--json").lines] == ["busy", "idle"]
        said = live.cli("usage", "busy").out
        assert "901" in said
        assert "a day before retention" in said
        assert "did you mean busy" in live.cli("usage", "bussy").err
