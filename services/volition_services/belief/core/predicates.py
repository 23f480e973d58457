"""For each entity, its facts' predicates, and whether each is not retracted."""

from collections.abc import Mapping

_FEW = 16
_MOST_SHARED = 1_024
_NONE: dict[str, bool] = {}


class Predicates(dict[str, Mapping[str, bool]]):
    """Entities of a kind mostly have the same few, and then share one mapping."""

    __slots__ = ("_shared",)

    def __init__(self) -> None:
        self._shared: dict[tuple[tuple[str, bool], ...], dict[str, bool]] = {}

    def note(self, subject: str, predicate: str, held: bool) -> None:
        own = self.get(subject, _NONE)
        if len(own) > _FEW and isinstance(own, dict):
            own[predicate] = held
            return
        changed = {**own, predicate: held}
        if len(changed) <= _FEW:
            if len(self._shared) > _MOST_SHARED:
                self._shared.clear()
            changed = self._shared.setdefault(tuple(changed.items()), changed)
        self[subject] = changed
