"""Puts each case to the model just as a running agent would, and counts what it got right."""

from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, aclosing
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from volition.runtime.system import wall_clock
from volition_contracts.definition.beliefs import DeclaredBelief
from volition_contracts.names import DEFAULT_TENANT, Json
from volition_contracts.ring.intake import Letter
from volition_services.perception.core.extraction.wanted import ExtractionTask, Wanted
from volition_services.perception.jobs.extraction.entities import Entities
from volition_services.perception.jobs.extraction.question import kinds_to_offer, question_of
from volition_shared.base.clock import SECOND, to_micros
from volition_shared.base.conversion.values import convert
from volition_shared.base.errors import UnavailableError
from volition_shared.base.problems import unknown_name
from volition_shared.base.settings import Settings
from volition_shared.kernel.protocol import Job, Question, ServiceName
from volition_shared.language.program.beliefs import declared_name, split_name
from volition_shared.language.program.cache import Programs
from volition_shared.llm.calls import recorded_calls
from volition_shared.llm.client import ModelClient
from volition_shared.service.protocol import JobContext
from volition_shared.store.sqlite.store import SqliteStore

BUILT_IN = Path(__file__).with_name("cases.yaml")


class Case(BaseModel):
    model_config = ConfigDict(extra="forbid")

    name: str
    extract: list[str] = Field(min_length=1)
    text: str
    about: str | None = None
    instructions: str | None = None
    time: datetime = datetime(2026, 1, 5, 9, tzinfo=UTC)
    facts: dict[str, Json]


class CaseFile(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    beliefs: dict[str, DeclaredBelief]
    known: dict[str, list[str]] = Field(default_factory=dict)
    cases: list[Case] = Field(min_length=1)

    @model_validator(mode="after")
    def _labels_have_their_types(self) -> Self:
        for case in self.cases:
            for name in case.extract:
                if name not in self.beliefs:
                    raise ValueError(f"{case.name}: {unknown_name('belief', name, self.beliefs)}")
            for key, value in case.facts.items():
                subject, predicate = split_name(key)
                name = declared_name(subject, predicate)
                if name not in case.extract:
                    raise ValueError(f"{case.name}: {key} is not among the beliefs to `extract`")
                plain = value.isoformat() if hasattr(value, "isoformat") else value
                case.facts[key] = convert(plain, self.beliefs[name].type)
        return self


@dataclass(slots=True)
class Result:
    name: str
    expected: dict[str, Json]
    found: dict[str, Json]
    fault: str | None
    calls: int
    tokens: int
    seconds: float

    @property
    def right(self) -> int:
        return sum(_same(value, self.expected.get(key)) for key, value in self.found.items())

    @property
    def exact(self) -> bool:
        return self.fault is None and self.right == len(self.expected) == len(self.found)


def read_cases(path: Path) -> CaseFile:
    """Raises a `ValueError` that names the file and the fault."""
    try:
        return CaseFile.model_validate(YAML(typ="safe", pure=True).load(path.read_text("utf-8")))
    except ValidationError as error:
        first = error.errors()[0]
        where = "".join(f" {part}:" for part in first["loc"])
        raise ValueError(f"{path}:{where} {first['msg'].removeprefix('Value error, ')}") from None
    except (OSError, UnicodeError, YAMLError) as error:
        raise ValueError(f"{path}: {getattr(error, 'strerror', None) or error}") from None


async def run_cases(cases: CaseFile, settings: Settings) -> AsyncIterator[Result]:
    async with AsyncExitStack() as stack:
        store = await SqliteStore.open(Path(stack.enter_context(TemporaryDirectory())))
        stack.push_async_callback(store.close)
        context = JobContext(settings, store, Programs(), _NoPort(), wall_clock)
        adviser = await stack.enter_async_context(aclosing(ModelClient(context)))
        for number, case in enumerate(cases.cases):
            reading = _reading(cases, case)
            known = {
                kind: Entities(dict.fromkeys(cases.known.get(kind, ())))
                for kind in sorted(kinds_to_offer(reading))
            }
            agent, payload = f"case{number}", {"llm": {}, "answer_key": "", "because": []}
            job = Job(agent, "extract", DEFAULT_TENANT, agent, 0, payload)
            done = await adviser.consult(job, question_of(reading, known))
            calls = await recorded_calls(store, DEFAULT_TENANT, agent)
            tokens, took = sum(it.tokens or 0 for it in calls), sum(it.took for it in calls)
            found = _gathered(done.result or [])
            yield Result(
                case.name, case.facts, found, done.error, len(calls), tokens, took / SECOND
            )


def totals(results: Sequence[Result]) -> dict[str, Json]:
    right = sum(it.right for it in results)
    found, expected = (
        sum(len(getattr(it, key)) for it in results) for key in ("found", "expected")
    )
    return {
        "cases": len(results),
        "exact": sum(it.exact for it in results),
        "unusable": sum(it.fault is not None for it in results),
        "right": right,
        "found": found,
        "expected": expected,
        "precision": round(right / found, 3) if found else None,
        "recall": round(right / expected, 3) if expected else None,
        "calls": sum(it.calls for it in results),
        "tokens": sum(it.tokens for it in results),
        "seconds": round(sum(it.seconds for it in results), 1),
    }


class _NoPort:
    """No ring is running, and with no budget the adviser has nothing to send."""

    async def submit(self, letters: Sequence[Letter]) -> None:
        raise UnavailableError("no system is running")

    async def check_room(self, tenant: str, agent: str) -> None:
        raise UnavailableError("no system is running")

    async def ask(self, service: ServiceName, question: Question) -> Json:
        raise UnavailableError("no system is running")

    async def trails(
        self, service: ServiceName, tenant: str, agent: str | None, collections: Sequence[str]
    ) -> bool:
        return False

    async def faults(self) -> list[str]:
        return []


def _reading(cases: CaseFile, case: Case) -> ExtractionTask:
    wanted = []
    for name in case.extract:
        spec = cases.beliefs[name]
        wanted.append(Wanted(name, spec.type, spec.description, spec.ref, spec.aliases))
        if wanted[-1].kind in cases.known:
            wanted[-1].subjects = "entities"
    return ExtractionTask(case.text, wanted, case.instructions, case.about, to_micros(case.time))


def _gathered(facts: list[Json]) -> dict[str, Json]:
    """As beliefs would stand: the last value wins, and a set gathers its members."""
    found: dict[str, Json] = {}
    for fact in facts:
        key, value = f"{fact['subject']}.{fact['predicate']}", fact["value"]
        both = isinstance(value, list) and isinstance(found.get(key), list)
        found[key] = found[key] + value if both else value
    return found


def _same(one: Json, other: Json) -> bool:
    if isinstance(one, list) and isinstance(other, list):
        return {str(it).casefold() for it in one} == {str(it).casefold() for it in other}
    if isinstance(one, str) and isinstance(other, str):
        return one.casefold() == other.casefold()
    return bool(one == other)
