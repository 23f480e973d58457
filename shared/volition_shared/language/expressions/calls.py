"""Compiles calls: of built-in functions, of aggregates, and of the file's own Python."""

import ast
import inspect
from collections.abc import Callable
from datetime import datetime
from functools import partial
from typing import Any, cast

from volition_shared.base.clock import SECOND, to_datetime, to_micros
from volition_shared.base.problems import unknown_name
from volition_shared.language.expressions import loops, nodes, statistics, texts
from volition_shared.language.expressions.compiler import Compiler
from volition_shared.language.expressions.drift import Drifting, present
from volition_shared.language.expressions.functions import AGGREGATES, FUNCTIONS, aggregate, number
from volition_shared.language.expressions.nodes import BeliefPlace, Node
from volition_shared.language.expressions.references import entity
from volition_shared.language.expressions.scope import (
    IS_LISTED,
    LONG,
    TABULAR,
    Evaluate,
    Scope,
    contained,
)
from volition_shared.language.expressions.sorting import sorted_
from volition_shared.language.expressions.values import (
    UNKNOWN,
    CostError,
    FaultError,
    as_json,
    as_text,
    as_time,
    describe,
    kind_of,
)
from volition_shared.language.function_calls import FileFunction, OverdueError, RaisedError


def call(compiler: Compiler, tree: ast.Call) -> Node:
    own = compiler.vocabulary.functions
    if not isinstance(tree.func, ast.Name):
        raise compiler.source.error(
            tree, "values have no methods; use a function, such as lower(x)"
        )
    name = tree.func.id
    if name in own:
        compiler.uses.calls = True
        return _own(compiler, tree, name, own[name])
    if name not in BUILT_IN_FUNCTIONS:
        raise compiler.source.error(
            tree, unknown_name("function", name, [*BUILT_IN_FUNCTIONS, *own])
        )
    if any(keyword.arg not in _NAMED.get(name, ()) for keyword in tree.keywords):
        raise compiler.source.error(tree, f"{name}() takes no such named argument")
    if name in _SPECIAL:
        compile_call, count = _SPECIAL[name]
        _count_arguments(compiler, tree, name, count, count)
        return compile_call(compiler, tree)
    if name in _SCOPED:
        return _scoped(compiler, tree, name)
    if name in AGGREGATES:
        _count_arguments(compiler, tree, name, 1, 99 if name in ("min", "max") else 1)
        if len(tree.args) == 1:
            return _aggregate(compiler, tree.args[0], name)
        return _plain(compiler, tree.args, lambda _, values: aggregate(name, values))
    _count_arguments(compiler, tree, name, FUNCTIONS[name].fewest, FUNCTIONS[name].most)
    if name == "len" and compiler.source.segment(tree.args[0]).startswith("every."):
        return _aggregate(compiler, tree.args[0], "count")
    function = FUNCTIONS[name].call
    if FUNCTIONS[name].of_text:
        return _plain(compiler, tree.args, lambda s, values: function(as_text(values[0], s.spend)))
    return _plain(compiler, tree.args, lambda _, values: function(*values), reads=name != "len")


def _scoped(compiler: Compiler, tree: ast.Call, name: str) -> Node:
    function, fewest, most = _SCOPED[name]
    _count_arguments(compiler, tree, name, fewest, most)
    first, last = tree.args[0], tree.args[-1]
    if name == "matches" and isinstance(last, ast.Constant):
        try:
            texts.pattern_of(as_text(last.value))
        except FaultError as error:
            raise compiler.source.error(last, str(error)) from None
    if name == "slope" and compiler.source.segment(getattr(first, "func", first)) == "window":
        compiler.compile(first)
        return _window(compiler, cast(ast.Call, first), _slope_of_window)
    return _plain(compiler, tree.args, lambda scope, values: function(scope, *values))


def _slope_of_window(place: BeliefPlace, length: Any, offset: Any, scope: Scope) -> Any:
    """For each second."""
    if (readings := nodes.readings_in(place, length, offset, scope)) is UNKNOWN:
        return UNKNOWN
    seconds = [(it.time - readings[0].time) / SECOND for it in readings]
    return statistics.slope(scope, [it.value for it in readings], seconds)


def _time_part(part: Callable[[datetime], int], scope: Scope, *given: Any) -> int:
    return part(texts.local(scope, *given))


def _listed(compiler: Compiler, tree: ast.Call) -> Node:
    lists, named = compiler.vocabulary.lists, tree.args[0]
    if lists is None:
        raise compiler.source.error(tree, "listed() can only be used in a policy")
    if not (isinstance(named, ast.Constant) and isinstance(name := named.value, str)):
        raise compiler.source.error(named, "listed() needs a list's name, in quotes")
    if name not in lists:
        raise compiler.source.error(named, f"{unknown_name('list', name, lists)} (under `lists`)")
    (value,), uses = compiler.all_still(tree.args[1:])
    return Node(lambda scope: scope.names[IS_LISTED](name, value(scope)), uses)


def _count_arguments(compiler: Compiler, tree: ast.Call, name: str, low: int, high: int) -> None:
    if not low <= len(tree.args) <= high:
        wanted = low if len(tree.args) < low else high
        raise compiler.source.error(
            tree, f"{name}() takes {wanted} argument{'s' * (wanted != 1)}, not {len(tree.args)}"
        )


def _plain(
    compiler: Compiler,
    trees: list[ast.expr],
    function: Callable[[Scope, list[Any]], Any],
    *,
    reads: bool = True,
) -> Node:
    """It pays for the text that it `reads`, or for the text that it gives if that is longer."""
    arguments, uses = compiler.all_still(trees)

    def evaluate(scope: Scope) -> Any:
        values, read = [argument(scope) for argument in arguments], 0
        for value in values:
            if value is UNKNOWN or value is None:
                return UNKNOWN
            if reads and type(value) is str:
                read += len(value)
        if read >= 16:
            scope.spend(read // 16)
        result = function(scope, values)
        if isinstance(result, str) and len(result) > read:
            scope.spend((len(result) - read) // 16)
        return result

    return Node(evaluate, uses)


def _own(compiler: Compiler, tree: ast.Call, name: str, function: Callable[..., Any]) -> Node:
    names, count = [keyword.arg or "**" for keyword in tree.keywords], len(tree.args)
    try:
        inspect.signature(function).bind(*tree.args, **dict.fromkeys(names))
    except TypeError as error:
        raise compiler.source.error(tree, f"{name}(): {error}") from None

    def guarded(scope: Scope, values: list[Any]) -> Any:
        # Copies, since beliefs are shared between services and must not change under them.
        given = [it if isinstance(it, datetime) else as_json(it, scope.spend) for it in values]
        args, named = tuple(given[:count]), dict(zip(names, given[count:], strict=True))
        try:
            if isinstance(function, FileFunction):
                result = function.thread.call(function.__wrapped__, args, named, scope.owner)
            else:
                result = function(*args, **named)
        except OverdueError as error:
            raise FaultError(f"{name}() {error}") from None
        except RaisedError as error:
            raise FaultError(f"{name}() raised {error}") from None
        except Exception as error:
            raise FaultError(f"{name}() raised {type(error).__name__}: {error}") from None
        if result is None:
            return UNKNOWN
        return as_time(result) if isinstance(result, datetime) else as_json(result, scope.spend)

    return _plain(compiler, [*tree.args, *(keyword.value for keyword in tree.keywords)], guarded)


def _aggregate(compiler: Compiler, tree: ast.expr, function: str) -> Node:
    (members,), uses = compiler.all_still([tree])

    def scan(scope: Scope) -> Any:
        found = members(scope)
        if found is UNKNOWN or found is None:
            return UNKNOWN
        if not isinstance(found, list):
            raise FaultError(f"{function}() needs a list, not {describe(found)}")
        scope.spend(len(found) // 8)
        if function in ("min", "max") and str in map(type, found):
            scope.spend(sum(len(it) for it in found if type(it) is str) // LONG)
        return aggregate(function, found)

    # Inside another loop it would be read once for each member.
    kept = loops.tally(compiler, function, tree) if len(compiler.variables) < 2 else None
    if kept is None:
        return Node(scan, uses)
    tally, group = kept

    def read(scope: Scope) -> Any:
        if not scope.tallies:
            return scan(scope)
        result = scope.tallies.read(tally, group(scope), scope)
        if scope.faults:
            # Each reading brings its members' fault again.
            scope.faults = list(dict.fromkeys(scope.faults))
            scope.spend(len(scope.faults) // 4)
        return result

    return Node(read, uses)


def _place(compiler: Compiler, tree: ast.Call) -> tuple[BeliefPlace, frozenset[str]]:
    node = compiler.compile(tree.args[0])
    if node.belief is None:
        name = compiler.source.segment(tree.func)
        raise compiler.source.error(tree.args[0], f"{name}() needs a belief, such as host.cpu")
    compiler.uses.time = True
    return node.belief, node.uses


def _drifting(read: Callable[..., Any], compiler: Compiler, tree: ast.Call) -> Node:
    place, uses = _place(compiler, tree)
    return Node(partial(read, place), uses, drifts=True)


def _window(compiler: Compiler, tree: ast.Call, read: Callable[..., Any] = nodes.window) -> Node:
    place, uses = _place(compiler, tree)
    spans = [tree.args[1], tree.keywords[0].value if tree.keywords else ast.Constant(0)]
    fixed = {"params", *FUNCTIONS} - compiler.variables.keys()
    for span in spans:
        for word in ast.walk(span):
            if isinstance(word, ast.Name) and word.id not in fixed:
                raise compiler.source.error(
                    word, "a window's length and offset may read only numbers and `params`"
                )
    (length, offset), _ = compiler.all_still(spans)

    def reach(scope: Scope) -> Any:
        scope.cost = 0
        try:
            return number(length(scope)) + number(offset(scope))
        except CostError as error:
            raise FaultError(str(error)) from None

    compiler.uses.windows += [(name, reach) for name in place.names]
    return Node(lambda scope: read(place, length(scope), offset(scope), scope), uses)


def _unusual(compiler: Compiler, tree: ast.Call) -> Node:
    timed = compiler.uses.time
    place, uses = _place(compiler, tree)
    for name in place.names:
        if (declared := compiler.vocabulary.beliefs[name].type) not in (None, "number"):
            why = f"unusual() needs a number, and {'.'.join(name)} is declared as {declared}"
            raise compiler.source.error(tree.args[0], why)
    compiler.uses.time = timed
    compiler.uses.scored.update(place.names)
    return Node(partial(nodes.unusual, place), uses)


def _now(compiler: Compiler, _: ast.Call) -> Node:
    compiler.uses.time = True
    return Node(lambda scope: Drifting(to_datetime(scope.now), 1.0), drifts=True)


def _since(compiler: Compiler, tree: ast.Call) -> Node:
    (time,), uses = compiler.all_still(tree.args)
    compiler.uses.time = True

    def evaluate(scope: Scope) -> Any:
        then = time(scope)
        if then is UNKNOWN or then is None:
            return UNKNOWN
        return Drifting(
            (scope.now - to_micros(as_time(then, scope.belief_base.zone))) / SECOND, 1.0
        )

    return Node(evaluate, uses, drifts=True)


def _unless_blank(node: Node) -> Evaluate:
    """A table cannot leave a field out, so a blank cell is unknown, but compares as text."""
    evaluate = node.evaluate
    if node.path is None or node.path[0] not in ("data", "item", "event"):
        return evaluate
    return lambda s: UNKNOWN if (found := evaluate(s)) == "" and TABULAR in s.names else found


def _known(compiler: Compiler, tree: ast.Call) -> Node:
    node = compiler.compile(tree.args[0])
    value = _unless_blank(node)
    return Node(
        lambda s: (found := present(value(s))) is not UNKNOWN and found is not None, node.uses
    )


def _default(compiler: Compiler, tree: ast.Call) -> Node:
    first, second = map(compiler.compile, tree.args)
    attempt = contained(_unless_blank(first))

    def evaluate(scope: Scope) -> Any:
        value = attempt(scope)
        return second.evaluate(scope) if value is UNKNOWN or value is None else value

    return Node(evaluate, first.uses | second.uses, first.drifts or second.drifts)


def _entity(compiler: Compiler, tree: ast.Call) -> Node:
    (text,), uses = compiler.all_still(tree.args)
    start, kind = tree.args[0], None
    while isinstance(start, ast.BinOp):
        start = start.left
    if isinstance(start, ast.Constant) and (":" in str(start.value) or start is tree.args[0]):
        kind = kind_of(str(start.value))

    def subject(scope: Scope) -> Any:
        found = text(scope)
        if found is not UNKNOWN and found is not None and not isinstance(found, str):
            raise FaultError(f"entity() needs a subject such as 'host:web1', not {describe(found)}")
        if type(found) is str and len(found) >= LONG:
            scope.spend(len(found) // LONG)
        return found or UNKNOWN

    return entity(subject, kind, uses)


_SPECIAL: dict[str, tuple[Callable[[Compiler, ast.Call], Node], int]] = {
    "known": (_known, 1),
    "default": (_default, 2),
    "confidence": (partial(_drifting, nodes.confidence), 1),
    "age": (partial(_drifting, nodes.age), 1),
    "since": (_since, 1),
    "now": (_now, 0),
    "window": (_window, 2),
    "entity": (_entity, 1),
}
RESERVED_FUNCTIONS = (*_SPECIAL, *AGGREGATES, *FUNCTIONS)
"""A file's own function cannot have one of these names. It wins over any other built-in."""
_SPECIAL |= {"sorted": (sorted_, 1), "listed": (_listed, 2), "unusual": (_unusual, 1)}
_NAMED = {"window": ("offset",), "sorted": ("by", "reverse")}
_SCOPED: dict[str, tuple[Callable[..., Any], int, int]] = {
    "median": (statistics.quantile, 1, 1),
    "quantile": (statistics.quantile, 2, 2),
    "stdev": (statistics.stdev, 1, 1),
    "slope": (statistics.slope, 1, 1),
    "join": (texts.join, 1, 2),
    "split": (texts.split, 1, 2),
    "replace": (texts.replace, 3, 3),
    "starts_with": (texts.starts_with, 2, 2),
    "matches": (texts.matches, 2, 2),
    "format": (texts.formatted, 2, 3),
    **{name: (partial(_time_part, part), 1, 2) for name, part in texts.PARTS.items()},
}
"""Each is given the scope and then its arguments, of which it takes so few and so many."""
BUILT_IN_FUNCTIONS = (*_SPECIAL, *AGGREGATES, *FUNCTIONS, *_SCOPED)
