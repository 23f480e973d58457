"""`poll: {calendar: …}`: each occurrence once, `lead` before it starts."""

from pathlib import Path

from volition_contracts.ring.intake import Observe
from volition_services.perception.pollers.attempt import Attempt, PollError
from volition_services.perception.pollers.file import read_file
from volition_services.perception.pollers.http import download
from volition_services.perception.pollers.marks import digest_of
from volition_shared.clock import parse_span
from volition_shared.conversion import read_time
from volition_shared.source_specs import lead_of, zone_of


def poll(attempt: Attempt) -> Observe:
    """It looks from the last poll on, so what began during an outage is announced late."""
    # The libraries take a while to import, and most agents have no calendar.
    from volition_shared.calendars import read_calendar

    lead, now, cursor = lead_of(attempt.spec), attempt.now, attempt.cursor
    checked = cursor.get("checked", attempt.since)
    horizon = now + lead + 2 * parse_span(attempt.spec.every).nominal
    zone = zone_of(attempt.program.definition, attempt.source)
    content = _content(attempt)
    try:
        agenda = read_calendar(content, checked, horizon, zone)
    except ValueError as error:
        raise PollError(str(error)) from None
    announced = dict(cursor.get("announced", {}))
    items, wake = [], None
    for occurrence in agenda.occurrences:
        start, mark = read_time(occurrence["start"]), _mark(occurrence["id"])
        if start - lead > now:
            wake = start - lead
            break
        if mark not in announced:
            announced[mark] = start
            named = {"type": attempt.source, "source": attempt.source, "id": occurrence["id"]}
            items.append(named | {"data": occurrence})
    problems = {_mark(problem): problem for problem in agenda.problems[:100]}
    checked = max(checked, now)
    return Observe(
        items,
        [attempt.source] * len(items),
        [
            (attempt.source, problem, "")
            for mark, problem in problems.items()
            if mark not in cursor.get("problems", ())
        ],
        cursor={
            "checked": checked,
            "announced": {mark: start for mark, start in announced.items() if start >= checked},
            "problems": list(problems),
            "wake": wake,
        },
    )


def _content(attempt: Attempt) -> bytes:
    spec = attempt.spec.calendar
    assert spec is not None
    if spec.path is None:
        return download(attempt, spec)[1]
    return read_file(attempt, Path(spec.path).expanduser())[0]


def _mark(text: str) -> str:
    return digest_of(text.encode(errors="replace"))
