"""The templates, examples, demo and schemas that come with Volition."""

import json
import shlex
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator

from volition import Agent, schemas, templates
from volition_shared.agentfile import read_documents

ROOT = Path(__file__).parents[2]
SCHEMAS = ROOT / "contracts/schemas"
YAML = sorted([*ROOT.glob("examples/**/*.yaml"), *ROOT.glob("volition/**/*.yaml")])
AGENTS = [
    file
    for file in YAML
    if "\nagent: " in f"\n{file.read_text()}" and "\nname: " not in f"\n{file.read_text()}"
]
SCENARIOS = [file for file in YAML if file.name == "scenarios.yaml"]


def short(path: Path) -> str:
    return str(path.relative_to(ROOT))


def validator(name: str) -> Draft202012Validator:
    return Draft202012Validator(json.loads((SCHEMAS / f"{name}.schema.json").read_text()))


def test_the_schemas_are_current():
    kept = {file.name: file.read_text() for file in SCHEMAS.glob("*.json")}
    stale = [name for name, text in schemas.documents().items() if kept.pop(name, None) != text]
    assert not stale + list(kept), "run: python -m volition.schemas contracts/schemas"


@pytest.mark.parametrize("file", AGENTS, ids=short)
def test_an_agent_fits_the_schema_as_written_and_as_saved(file):
    validator("agent").validate(read_documents(file)[0].value)
    validator("agent").validate(Agent.from_file(file).to_dict())


def test_the_schema_refuses_what_check_refuses():
    for wrong in ({"goal": {}}, {"cycle": "soon"}, {"plans": {"p": {"steps": [{"doo": "x"}]}}}):
        assert not validator("agent").is_valid({"agent": "a"} | wrong)
    assert not validator("observation").is_valid({"id": "1"})


@pytest.mark.parametrize("file", SCENARIOS, ids=short)
def test_scenarios_hold_and_fit_their_schema(volition, file):
    result = volition("test", file)
    assert result.exit_code == 0, result.stdout
    for document in read_documents(file):
        validator("scenario").validate(document.value)


@pytest.mark.parametrize("name", ["oncall", "product", "sales", "success"])
def test_a_templates_first_commands_work_without_a_warning(volition, tmp_path, monkeypatch, name):
    assert volition("init", name, tmp_path / "new").exit_code == 0
    monkeypatch.chdir(tmp_path / "new")
    check, test, replay = (volition(*shlex.split(c)[1:]) for c in templates.first_commands(name))
    assert (check.exit_code, test.exit_code, replay.exit_code) == (0, 0, 0)
    assert check.stderr == ""
    assert "action.requested" in replay.stdout
    assert "  error  " not in replay.stdout
    assert Path(Path(f"{name}.yaml").read_text().split("\n")[0].partition("$schema=")[2]).exists()


def test_init_writes_nothing_if_any_file_is_in_the_way(volition, tmp_path):
    (tmp_path / "scenarios.yaml").write_text("mine")
    result = volition("init", "sales", tmp_path)
    assert result.exit_code == 2
    assert "scenarios.yaml" in result.stderr
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == {
        "scenarios.yaml": "mine"
    }
    assert volition("init", "sales", tmp_path / "scenarios.yaml").exit_code == 2


def test_init_suggests_the_nearest_template(volition, tmp_path):
    result = volition("init", "on-call", tmp_path)
    assert (result.exit_code, result.stderr) == (
        2,
        "unknown template on-call; did you mean oncall?\n",
    )


def test_the_demo_tells_of_a_plan_with_no_effect_and_one_that_works(volition):
    decisions = [json.loads(line) for line in volition("demo", "--json").stdout.splitlines()]
    for decision in decisions:
        validator("decision").validate(decision)
    story = [(d["time"][11:16], d["type"], d["data"].get("plan")) for d in decisions]
    assert story[0] == ("09:30", "goal.activated", None)
    assert ("09:40", "intention.failed", "restart") in story
    assert ("09:47", "intention.succeeded", "scale_out") in story
    told = volition("demo").stdout
    assert told.index("host:web1.cpu = 42") < told.index("A goal wakes") < told.index("worked")
