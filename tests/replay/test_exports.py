from tests.support.replays import at, replay, watcher, write


def splitting(**mapping):
    facts = {"cpu": "{{ item.value }}"}
    source = {"split": "data.batch.hosts", "subject": "host:{{ item.host }}", "facts": facts}
    return watcher() | {"sources": {"cpu": source | mapping}}


def exported(kind, data, **keys):
    return {"type": kind, "data": data, "received": at("09:00"), **keys}


def paged(run):
    return [line["subject"] for line in run.lines("action.requested")]


def test_the_items_of_a_split_payload_replay_though_they_share_its_id():
    lines = [exported("cpu", {"host": host, "value": 95}, id="m-1") for host in "ab"]
    run = replay(splitting(), write("export.jsonl", lines), "--json")
    assert (run.status, paged(run)) == (0, ["host:a", "host:b"])
    assert "warning" not in run.err


def test_a_whole_payload_with_a_time_of_arrival_is_split_as_it_is():
    line = exported("cpu", {"batch": {"hosts": [{"host": "a", "value": 95}]}})
    assert paged(replay(splitting(), write("input.jsonl", [line]), "--json")) == ["host:a"]


def test_what_a_source_reads_beside_its_items_is_named_as_missing():
    agent = splitting(priority="{{ data.batch.urgency }}")
    run = replay(agent, write("export.jsonl", [exported("cpu", {"host": "a", "value": 95})]))
    assert "does not know data.batch.urgency\n" in run.err


def test_two_sources_that_number_their_rows_alike_both_replay():
    agent = watcher()
    source = agent["sources"]["cpu"] | {"id": "{{ data.row }}"}
    agent["sources"] = {"east": source, "west": source}
    lines = [
        exported(name, {"row": 1, "host": name, "value": 95}, id="1") for name in ("east", "west")
    ]
    assert paged(replay(agent, write("export.jsonl", lines), "--json")) == [
        "host:east",
        "host:west",
    ]
