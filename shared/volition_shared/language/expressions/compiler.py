"""What is known while one expression is compiled. `dispatch` has the cases."""

import ast
from abc import ABC, abstractmethod
from dataclasses import dataclass, field

from volition_shared.language.expressions.nodes import Node
from volition_shared.language.expressions.scope import Evaluate
from volition_shared.language.expressions.syntax import Source
from volition_shared.language.expressions.vocabulary import BeliefName, Vocabulary


@dataclass(slots=True)
class Uses:
    """What an expression or template may read, known before it runs."""

    beliefs: set[BeliefName] = field(default_factory=set)
    foreign: set[BeliefName] = field(default_factory=set)
    """Those of `beliefs` that it reads of anything but the entity that it is for."""
    kinds: set[str] = field(default_factory=set)
    """Those under `every`."""
    windows: list[tuple[BeliefName, Evaluate]] = field(default_factory=list)
    """Each with how many seconds back it reaches."""
    scored: set[BeliefName] = field(default_factory=set)
    """Those that `unusual` reads."""
    paths: set[tuple[str, ...]] = field(default_factory=set)
    """Names with fields, such as `("data", "host")`, and each shorter start of them."""
    time: bool = False
    calls: bool = False
    """It calls one of the agent's own functions."""

    def add(self, other: "Uses") -> None:
        self.beliefs |= other.beliefs
        self.foreign |= other.foreign
        self.calls |= other.calls
        self.kinds |= other.kinds
        self.windows += other.windows
        self.scored |= other.scored
        self.paths |= other.paths
        self.time |= other.time


class Compiler(ABC):
    def __init__(self, source: Source, vocabulary: Vocabulary, where: str) -> None:
        self.source = source
        self.vocabulary = vocabulary
        self.where = where
        self.uses = Uses()
        self.variables: dict[str, str | None] = {}
        """Loop variables in force, each with its kind if it runs over entities."""
        self._nodes: dict[ast.expr, Node] = {}

    def compile(self, tree: ast.expr) -> Node:
        """Each part is compiled once, however often it is asked for."""
        if tree not in self._nodes:
            self._nodes[tree] = self._build(tree)
        return self._nodes[tree]

    @abstractmethod
    def _build(self, tree: ast.expr) -> Node: ...

    def all_still(self, trees: list[ast.expr]) -> tuple[list[Evaluate], frozenset[str]]:
        nodes = [self.compile(tree) for tree in trees]
        return [node.still() for node in nodes], frozenset().union(*(node.uses for node in nodes))
