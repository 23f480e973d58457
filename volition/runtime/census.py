"""Gauges of what this process's lanes hold. Each lane has one owner, so replicas add up."""

from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import chain, islice
from typing import TYPE_CHECKING, cast

from prometheus_client.core import GaugeMetricFamily, Metric

from volition_contracts.names import Micros
from volition_shared.base.confidence import confidence_at
from volition_shared.host.cluster.replica import Replica
from volition_shared.kernel.protocol import Core

if TYPE_CHECKING:
    from volition_services.belief.core.dispatch import BeliefCore
    from volition_services.goal.core.dispatch import GoalCore

_SAMPLE = 5_000
"""Confidence is computed when it is read, so of many beliefs about this many are rated."""
_BANDS = ("0-0.2", "0.2-0.4", "0.4-0.6", "0.6-0.8", "0.8-1")


def census(replicas: Mapping[str, Replica], now: Micros) -> Iterator[Metric]:
    lanes = GaugeMetricFamily("volition_lanes", "Lanes held here.", labels=["service", "state"])
    for name, replica in replicas.items():
        working = replica.working
        lanes.add_metric([name, "working"], working)
        lanes.add_metric([name, "loading"], len(replica.partitions) - working)
    yield lanes
    deferred = GaugeMetricFamily(
        "volition_deferred_inputs", "Inputs of agents that are behind.", labels=["service"]
    )
    for name, replica in replicas.items():
        deferred.add_metric([name], replica.deferred)
    yield deferred
    if "belief" in replicas:
        yield from _beliefs(replicas["belief"].cores, now)
    if "goal" in replicas:
        yield _goals(replicas["goal"].cores)


def _beliefs(cores: list[Core], now: Micros) -> Iterator[Metric]:
    minds = [mind for core in cores for mind in cast("BeliefCore", core).minds.values()]
    held = chain.from_iterable(mind.belief_base.beliefs.values() for mind in minds)
    known = [belief for belief in held if belief.known]
    # An odd stride, since the beliefs of each entity often come in the same even number.
    stride = (len(known) // _SAMPLE) | 1
    levels = [confidence_at(belief, now) for belief in islice(known, 0, None, stride)]
    weight = len(known) / (len(levels) or 1)
    yield GaugeMetricFamily("volition_beliefs", "Known beliefs.", len(known))
    yield GaugeMetricFamily(
        "volition_belief_confidence", "The sum of their confidence.", sum(levels) * weight
    )
    bands = Counter(min(int(level * len(_BANDS)), len(_BANDS) - 1) for level in levels)
    spread = GaugeMetricFamily("volition_beliefs_by_confidence", "Known beliefs.", labels=["band"])
    for index, band in enumerate(_BANDS):
        spread.add_metric([band], round(bands[index] * weight))
    yield spread


def _goals(cores: list[Core]) -> Metric:
    live = Counter(
        (record.status, record.priority)
        for core in cores
        for mind in cast("GoalCore", core).minds.values()
        for record in mind.instances.live.values()
    )
    goals = GaugeMetricFamily("volition_goals", "Live goals.", labels=["status", "priority"])
    for (status, priority), count in sorted(live.items()):
        goals.add_metric([status, str(priority)], count)
    return goals
