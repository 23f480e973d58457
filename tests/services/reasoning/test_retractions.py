"""A deletion is remembered with its time, whatever was believed when it came."""

import random

import pytest

from tests.support.worlds import RestartingWorld
from volition_contracts.ring.intake import Observe
from volition_services.belief.core import retractions
from volition_shared.base.clock import MINUTE, to_iso
from volition_shared.kernel.tables import as_documents

BILLING = """
    beliefs: {invoice.overdue: bool, invoice.amount: number, invoice.tags: set, books.total: number}
    goals: {reopen: {on: reopen}}
    plans:
      chase: {each: invoice, trigger: invoice.overdue, steps: [{do: remind}]}
      reopen: {goal: reopen, steps: [{believe: {"invoice:1.amount": 7}}]}
    actions: {remind: {}}
"""


class Books:
    def __init__(self, desk):
        self.desk = desk
        desk.deploy(BILLING)
        self.start = desk.world.now
        desk.wait("1h")

    def say(self, minute, subject="invoice:1", remove=False, **values):
        facts = [{"predicate": key, "value": it, "remove": remove} for key, it in values.items()]
        time = to_iso(self.start + minute * MINUTE)
        return self.desk.send(Observe([{"time": time, "subject": subject, "facts": facts}]))

    @property
    def held(self):
        beliefs = self.desk.world.core("belief").minds["default", "a"].belief_base.beliefs
        known = {".".join(key): it.value for key, it in beliefs.items() if it.known}
        return {name: value for name, value in known.items() if not name.startswith("plan:")}


@pytest.fixture
def books(desk_on):
    """Its services restart after every frame."""
    return Books(desk_on(RestartingWorld(0, share=1)))


@pytest.mark.parametrize("seen", [True, False])
def test_an_older_update_does_not_revive_a_deleted_entity_and_a_newer_one_does(books, seen):
    if seen:
        books.say(0, overdue=False, amount=40)
    books.say(10, overdue=None, amount=None)

    assert books.say(5, overdue=True, amount=40) == []
    assert books.held == {}
    assert "action.requested" in books.say(11, overdue=True)
    books.say(6, amount=40)
    assert books.held == {"invoice:1.overdue": True}


def test_a_predicate_that_was_never_seen_stays_retracted(books):
    books.say(0, overdue=False)
    for subject, predicate in (("invoice:1", "amount"), ("books", "total"), ("books", "note")):
        books.say(10, subject, **{predicate: None})
        books.say(3, subject, **{predicate: None})
        books.say(5, subject, **{predicate: 1})
    assert books.held == {"invoice:1.overdue": False}


def test_a_member_that_was_taken_out_before_its_set_was_seen_stays_out(books):
    books.say(10, tags=["a", 1.0], remove=True)
    books.say(4, tags="a")
    assert books.held == {}
    books.say(5, tags=["a", "b", 1, True])
    books.say(6, tags="a")
    assert books.held == {"invoice:1.tags": ["b", True]}
    books.say(12, tags="a")
    assert books.held == {"invoice:1.tags": ["b", True, "a"]}


def test_a_believe_step_outweighs_a_deletion_whose_senders_clock_runs_ahead(books):
    books.say(63, amount=None)
    books.desk.send(Observe([{"type": "reopen"}]))
    assert books.held == {"invoice:1.amount": 7}


def test_history_shows_the_deletion_and_the_fact_that_came_too_late(desk):
    desk.world = type(desk.world)(recording=True)
    books = Books(desk)
    books.say(10, amount=None)
    books.say(5, amount=40)
    writes = list(as_documents(desk.world.core("belief").changes().writes))
    history = [(it.doc["effect"], it.doc["value"]) for it in writes if it.collection == "history"]
    assert history == [("retracted", None), ("late", 40)]


def test_only_so_many_deletions_are_kept_and_only_for_so_long(books, monkeypatch):
    monkeypatch.setattr(retractions, "MOST_KEPT", 2)
    for key in "cba":
        books.say(10, f"invoice:{key}", amount=None)
    for key in "abc":
        books.say(5, f"invoice:{key}", amount=1)
    assert books.held == {"invoice:c.amount": 1}

    books.desk.wait("30d1s")
    books.say(5, "invoice:a", amount=1)
    books.say(10, "invoice:d", amount=None)
    assert "invoice:a.amount" in books.held
    assert sum(key[0] == retractions.RETRACTIONS for key in books.desk.world.stored[0]) == 1


@pytest.mark.parametrize("seed", range(10))
def test_the_order_in_which_updates_and_deletions_arrive_does_not_matter(desk_on, seed):
    dice, books = random.Random(seed), Books(desk_on(RestartingWorld(seed)))
    facts = [
        (minute, f"invoice:{dice.randrange(3)}", dice.choice(["amount", "note"]), value)
        for minute in range(20)
        for value in [dice.choice([None, minute])]
    ]
    latest = {f"{subject}.{predicate}": value for _, subject, predicate, value in facts}
    for minute, subject, predicate, value in dice.sample(facts, len(facts)):
        books.say(minute, subject, **{predicate: value})
    assert books.held == {name: value for name, value in latest.items() if value is not None}
