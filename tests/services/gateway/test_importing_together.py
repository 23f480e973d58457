"""The files of one `volition observe` are one instant."""

import json
import re

import pytest

from tests.support.gateway import Live
from volition.cli import progress
from volition_shared.base.settings import Settings

pytestmark = pytest.mark.servers

SALES = {
    "agent": "sales",
    "beliefs": {
        "deal.stale": "bool",
        "deal.account": {"type": "text", "ref": "account"},
        "account.owner": "text",
    },
    "sources": {
        "deals": {
            "subject": "deal:{{ data.id }}",
            "facts": {"stale": "{{ data.stale }}", "account": "{{ data.account }}"},
        },
        "accounts": {"subject": "account:{{ data.id }}", "facts": {"owner": "{{ data.owner }}"}},
    },
    "goals": {"fresh": {"each": "deal", "avoid": "deal.stale"}},
    "plans": {
        "nudge": {
            "goal": "fresh",
            "steps": [{"do": "nudge", "with": {"to": "{{ deal.account.owner }}"}}],
        }
    },
    "actions": {"nudge": {}},
}


def receipts(ran):
    return [json.loads(line) for line in ran.out.splitlines()]


@pytest.fixture
def files(tmp_path):
    (tmp_path / "deals.csv").write_text("id,stale,account\n1,true,acme\n2,perhaps,acme\n")
    (tmp_path / "accounts.csv").write_text('id,owner\nglobex,"open\nacme,ada\n')
    return [f"{name}={tmp_path / name}.csv" for name in ("deals", "accounts")]


@pytest.mark.parametrize("order", [1, -1])
def test_the_order_of_the_files_blocks_no_goal_and_each_has_its_receipt(live, files, order):
    agent = live.deploy(SALES)

    ran = live.cli("observe", agent.name, *files[::order], "--json")

    origins = [
        [it["origin"].rpartition("/")[2] for it in line["problems"]] for line in receipts(ran)
    ]
    assert (ran.status, origins) == (1, [["deals.csv:3"], ["accounts.csv:2"]][::order])
    assert agent.decided("action.requested")[0]["data"]["args"] == {"to": "ada"}
    assert not agent.items("decisions", type="goal.blocked")


def test_a_file_that_came_before_changes_nothing_whether_alone_or_with_others(live, files):
    agent = live.deploy(SALES)

    runs = [live.cli("observe", agent.name, *it, "--json") for it in (files[:1], files, files[1:])]

    before = [[line["imported_before"] for line in receipts(ran)] for ran in runs]
    assert before == [[False], [True, False], [True]]


def test_if_one_file_cannot_be_read_none_counts(live, files, tmp_path):
    agent = live.deploy(SALES)
    (tmp_path / "accounts.csv").write_bytes(b"%PDF-1.7\n")

    ran = live.cli("observe", agent.name, *files)

    assert ran.status != 0 and "accounts.csv" in ran.err
    assert not receipts(live.cli("observe", agent.name, files[0], "--json"))[0]["imported_before"]


def test_files_that_need_several_messages_are_still_one_instant(live, files, tmp_path):
    agent = live.deploy(SALES)
    padding = "".join(f"{n},{'x' * 100_000}\n" for n in range(25))
    (tmp_path / "accounts.csv").write_text(f"id,owner\n{padding}acme,ada\n")

    ran = live.cli("observe", agent.name, *files, "--json")

    assert [(line["received"], line["rejected"]) for line in receipts(ran)] == [(2, 1), (26, 0)]
    assert agent.decided("action.requested")[0]["data"]["args"] == {"to": "ada"}


@pytest.mark.parametrize("limit", ["rows", "bytes"])
def test_files_too_large_for_one_request_go_one_by_one_with_a_warning(files, tmp_path, limit):
    if limit == "bytes":
        for name in ("deals", "accounts"):
            with (tmp_path / f"{name}.csv").open("a") as file:
                file.write(f"{' ' * 100_000}\n" * 70)
    settings = Settings(data=tmp_path / "data", port=0, request_rows=3 if limit == "rows" else 100)
    with Live(settings) as small:
        ran = small.cli("observe", small.deploy(SALES).name, *files, "--json")

    assert "each file is an instant of its own" in ran.err
    assert [line["received"] for line in receipts(ran)] == [2, 2]


def test_observe_says_how_far_a_large_import_has_got(live, tmp_path, monkeypatch):
    monkeypatch.setattr(progress, "EVERY", 0.01)
    agent, file = live.deploy(SALES), tmp_path / "accounts.csv"
    file.write_text("id,owner\n" + "".join(f"{n},ada\n" for n in range(30_000)))

    ran = live.cli("observe", agent.name, f"accounts={file}", "--json")

    assert re.search(r"^[\d,]+ of 30,000 rows taken in$", ran.err, re.MULTILINE)
    assert [line["received"] for line in receipts(ran)] == [30_000]
