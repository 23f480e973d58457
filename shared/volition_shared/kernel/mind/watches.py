"""Who read what, so that a change re-evaluates only the conditions that it can affect.

None of this is stored. A restart evaluates each condition once, and so learns it again.
"""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from volition_contracts.ring.events import Curve
from volition_shared.base.confidence import curves, weakest
from volition_shared.base.pausing import pausing
from volition_shared.kernel.mind.aggregates import Kept, Member
from volition_shared.kernel.mind.timers import NEVER, Timers
from volition_shared.language.expressions.functions import OF_NOTHING
from volition_shared.language.expressions.scope import Aggregate, BeliefBase, Dependency, Scope
from volition_shared.language.expressions.values import UNKNOWN, CostError

Watcher: TypeAlias = tuple[Any, ...]
"""A word for its use, then what it is for. Watchers with the same word must be comparable."""

WAKE = "wake"
"""The word of the timers that `wake` is to be given."""
_MEMBER = "member"


@dataclass(slots=True, eq=False)
class Watches:
    _belief_base: BeliefBase
    _timers: Timers
    _scope: Callable[[], Scope]
    _cycle: int
    _weigh: bool
    _reads: dict[Watcher, list[Dependency]] = field(default_factory=dict)
    _readers: dict[Dependency, Watcher | dict[Watcher, None]] = field(default_factory=dict)
    """Most have one, which takes far less room by itself."""
    _kept: dict[str, Kept] = field(default_factory=dict)
    _stale: dict[Watcher, None] = field(default_factory=dict)
    _stale_members: dict[Watcher, None] = field(default_factory=dict)

    def keep(self, watcher: Watcher, scope: Scope) -> None:
        """Watch all that the scope has read, in place of what the watcher read before."""
        old = self._reads.get(watcher)
        if scope.reads != old:
            self._unlink(watcher)
            self._reads[watcher] = scope.reads
            for read in scope.reads:
                readers = self._readers.setdefault(read, watcher)
                if isinstance(readers, dict):
                    readers[watcher] = None
                elif readers != watcher:
                    self._readers[read] = {readers: None, watcher: None}
        wake = scope.wake
        if scope.polls:
            poll = (scope.now // self._cycle + 1) * self._cycle
            wake = poll if wake is None else min(wake, poll)
        if wake is not None or self._timers.soonest != NEVER:
            self._timers.set((WAKE, *watcher), wake)

    def forget(self, watcher: Watcher) -> None:
        self._unlink(watcher)
        self._stale.pop(watcher, None)
        self._timers.set((WAKE, *watcher), None)

    def wake(self, watcher: Watcher) -> None:
        (self._stale_members if watcher[0] == _MEMBER else self._stale)[watcher] = None

    def wake_all(self) -> None:
        for watcher in sorted(self._reads):
            self.wake(watcher)

    def touch(self, dependency: Dependency) -> None:
        readers = self._readers.get(dependency)
        if isinstance(readers, dict):
            for watcher in sorted(readers):
                self.wake(watcher)
        elif readers:
            self.wake(readers)

    def touch_entity(self, kind: str, subject: str) -> None:
        self.touch((kind, None))
        for label, kept in self._kept.items():
            if kept.aggregate.kind == kind:
                self.wake((_MEMBER, label, subject))

    def take(self) -> list[Watcher]:
        """Those that must be evaluated again, in the order of the changes behind them."""
        if self._stale_members:
            self._refresh()
        if not self._stale:
            return []
        stale = list(self._stale)
        self._stale.clear()
        return stale

    def read(self, aggregate: Aggregate, group: Hashable, scope: Scope) -> Any:
        subjects = self._belief_base.entities.get(aggregate.kind)
        if subjects is None:
            scope.reads.append((aggregate.kind, None))
            return UNKNOWN
        kept = self._kept.get(aggregate.label)
        if kept is None:
            kept = self._kept[aggregate.label] = Kept(aggregate)
            for subject in pausing(subjects):
                self._weigh_in(kept, subject)
        self._refresh()
        scope.reads.append((kept, group))
        found = kept.groups.get(group) if group is not UNKNOWN else None
        return OF_NOTHING.get(aggregate.function, UNKNOWN) if found is None else found.result(scope)

    def inputs(self, scope: Scope) -> list[Curve]:
        """The confidence of the weakest beliefs that the scope has read."""
        found: list[Curve] = []
        for first, second in scope.reads:
            if type(first) is Kept:
                found += first.groups[second].weakest() if second in first.groups else ()
            elif (belief := self._belief_base.beliefs.get((first, str(second)))) and belief.known:
                found += curves(belief)
        return weakest(found)

    def _refresh(self) -> None:
        while self._stale_members:
            stale, self._stale_members = self._stale_members, {}
            for _, label, subject in pausing(stale):
                kept = self._kept[label]
                for group in self._weigh_in(kept, subject):
                    self.touch((kept, group))

    def _weigh_in(self, kept: Kept, subject: str) -> list[Hashable]:
        aggregate, watcher = kept.aggregate, (_MEMBER, kept.aggregate.label, subject)
        if subject not in self._belief_base.entities[aggregate.kind]:
            self.forget(watcher)
            return kept.put(subject, None)
        scope = self._scope()
        scope.place, scope.locals[aggregate.variable] = aggregate.place, subject
        group, counts, value = None, True, UNKNOWN
        try:
            group = aggregate.group(scope) if aggregate.group else None
            counts = aggregate.passes(scope)
            value = aggregate.value(scope) if counts else UNKNOWN
        except CostError as error:
            scope.fault(error)
        self.keep(watcher, scope)
        fault = scope.faults[0] if scope.faults else None
        inputs = tuple(self.inputs(scope)) if self._weigh else ()
        return kept.put(subject, Member(group, counts, value, fault, inputs))

    def _unlink(self, watcher: Watcher) -> None:
        for read in self._reads.pop(watcher, ()):
            readers = self._readers.get(read)
            if isinstance(readers, dict):
                readers.pop(watcher, None)
            if readers in (watcher, {}):
                del self._readers[read]
