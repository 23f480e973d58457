"""Compiles names and fields: beliefs, entities, parameters and payloads."""

import ast
from dataclasses import replace
from typing import Any

from volition_shared.base.problems import unknown_name
from volition_shared.language.expressions.compiler import Compiler
from volition_shared.language.expressions.nodes import OUTSIDE, BeliefPlace, Node, entities
from volition_shared.language.expressions.operators import member, spelt_out
from volition_shared.language.expressions.scope import LONG, Evaluate, Scope
from volition_shared.language.expressions.values import UNKNOWN, as_text, as_time, key_of, kind_of
from volition_shared.language.expressions.vocabulary import ANY_KIND, BUILT_IN_NAMES

_LITERALS = {"true": True, "false": False, "null": None}
_OUTSIDE = frozenset({OUTSIDE})
_HOMES = {
    "args": "in a goal or plan that has `args`",
    "event": "in a plan, or in a goal with `on`",
    "option": "in a plan that has `options`",
    "data": "in a source (elsewhere use event.data)",
    "item": "in a source that has `split`",
    "every": "with a kind, as in every.deal",
    "entity": "with a subject, as in entity('host:web1')",
}


def name(compiler: Compiler, tree: ast.Name) -> Node:
    word, vocabulary = tree.id, compiler.vocabulary
    if word in compiler.variables:
        kind, uses = compiler.variables[word], frozenset({word})
        if kind is None:
            return Node(lambda scope: scope.locals[word], uses)
        return entity(lambda scope: scope.locals[word], kind, uses)
    if word in _LITERALS:
        literal = _LITERALS[word]
        return Node(lambda _: literal)
    if word == "params":
        return Node(_params, path=(word,))
    if word in vocabulary.secrets and not vocabulary.withholds:
        raise compiler.source.error(
            tree, f"`{word}` is a secret result, so only the `with` of a `do` step can read it"
        )
    if word in vocabulary.names:
        compiler.uses.paths.add((word,))
        node = Node(lambda scope: scope.names.get(word, UNKNOWN), _OUTSIDE, path=(word,))
        return _keyed(node, vocabulary.name_kinds.get(word))
    if word in vocabulary.kinds and vocabulary.each in (word, ANY_KIND):
        own = entity(lambda scope: scope.subject if scope.kind == word else word, word, _OUTSIDE)
        return replace(own, own=True)
    if word in _HOMES:
        raise compiler.source.error(tree, f"`{word}` can only be used {_HOMES[word]}")
    if word in vocabulary.kinds:
        raise compiler.source.error(
            tree, f"`{word}` alone names an entity, and needs `each: {word}`"
        )
    valid = [*vocabulary.names, *compiler.variables, *vocabulary.kinds, *_LITERALS, "params"]
    valid += [f"{kind}.{predicate}" for kind, predicate in vocabulary.beliefs]
    valid += [f"params.{param}" for param in vocabulary.params]
    raise compiler.source.error(tree, unknown_name("name", word, valid))


def _params(scope: Scope) -> Any:
    scope.spend(len(scope.params) // 16)
    return dict(scope.params)


def entity(subject: Evaluate, kind: str | None, uses: frozenset[str]) -> Node:
    """As a value, an entity is its key."""

    def key(scope: Scope) -> Any:
        found = subject(scope)
        if found is UNKNOWN:
            return UNKNOWN
        if len(found) >= LONG:
            scope.spend(len(found) // LONG)
        return key_of(found) or UNKNOWN

    return Node(key, uses, entity=subject, kind=kind)


def item(compiler: Compiler, tree: ast.Subscript) -> Node:
    if isinstance(tree.slice, ast.Constant) and isinstance(tree.slice.value, str):
        return field(compiler, tree, tree.value, tree.slice.value)
    owner, index = compiler.compile(tree.value), compiler.compile(tree.slice)
    whole, key = owner.still(), index.still()

    def evaluate(scope: Scope) -> Any:
        found, at = whole(scope), key(scope)
        if type(at) is str and len(at) >= LONG:
            scope.spend(len(at) // LONG)
        return member(found, at)

    return _keyed(Node(evaluate, owner.uses | index.uses), owner.keys_of)


def subject_of(kind: str, key: Any, scope: Scope) -> Any:
    if key is UNKNOWN or key is None:
        return UNKNOWN
    text = key if type(key) is str else as_text(key, scope.spend)
    if len(text) >= LONG:
        scope.spend(len(text) // 16)
    return f"{kind}:{text}"


def _keyed(node: Node, kind: str | None) -> Node:
    """With a kind, the node's value is the key of an entity of that kind."""
    if kind is None:
        return node
    key = node.evaluate
    return replace(node, entity=lambda scope: subject_of(kind, key(scope), scope), kind=kind)


def field(compiler: Compiler, tree: ast.expr, owner: ast.expr, word: str) -> Node:
    vocabulary = compiler.vocabulary
    if isinstance(owner, ast.Name) and owner.id not in compiler.variables:
        if owner.id == "every":
            return _every(compiler, tree, word)
        if owner.id == "params":
            if word not in vocabulary.params:
                raise compiler.source.error(
                    tree, unknown_name("parameter", word, vocabulary.params)
                )
            return Node(lambda scope: scope.params.get(word, UNKNOWN))
        if owner.id == "args" and vocabulary.args is not None and word not in vocabulary.args:
            raise compiler.source.error(tree, unknown_name("argument", word, vocabulary.args))
        if owner.id not in (*vocabulary.names, *BUILT_IN_NAMES) and (
            owner.id not in vocabulary.kinds or vocabulary.each not in (owner.id, ANY_KIND)
        ):
            subject = owner.id
            if word == "key" and subject in vocabulary.kinds:
                raise compiler.source.error(tree, f"`{subject}.key` needs `each: {subject}`")
            return _belief(compiler, tree, entity(lambda _: subject, subject, frozenset()), word)
    node = compiler.compile(owner)
    if node.entity is not None:
        if word == "key" and (node.kind, word) not in vocabulary.beliefs:
            return Node(node.evaluate, node.uses)
        return _belief(compiler, tree, node, word)
    if word.startswith("__"):
        raise compiler.source.error(tree, f"the field `{word}` is not part of the language")
    whole, path = node.still(), node.path and (*node.path, word)
    if path:
        compiler.uses.paths.add(path)

    def evaluate(scope: Scope) -> Any:
        found = whole(scope)
        return member(spelt_out(found, scope) if type(found) is str else found, word)

    return Node(evaluate, node.uses, path=path)


def _every(compiler: Compiler, tree: ast.expr, kind: str) -> Node:
    if kind not in compiler.vocabulary.kinds:
        raise compiler.source.error(tree, unknown_name("kind", kind, compiler.vocabulary.kinds))
    compiler.uses.kinds.add(kind)

    def keys(scope: Scope) -> Any:
        subjects = entities(kind, scope)
        return UNKNOWN if subjects is UNKNOWN else [key_of(subject) for subject in subjects]

    return Node(keys, every=kind, keys_of=kind)


def belief_of_local(
    compiler: Compiler, tree: ast.expr, variable: str, kind: str, predicate: str
) -> Evaluate:
    owner = entity(lambda scope: scope.locals[variable], kind, frozenset())
    return _belief(compiler, tree, owner, predicate).evaluate


def _belief(compiler: Compiler, tree: ast.expr, owner: Node, predicate: str) -> Node:
    declared = compiler.vocabulary.beliefs
    names = tuple(n for n in declared if n[1] == predicate and owner.kind in (None, n[0]))
    if not names or owner.entity is None:
        wanted = f"{owner.kind}.{predicate}" if owner.kind else predicate
        message = unknown_name("belief", wanted, (".".join(name) for name in declared))
        hint = "" if "did you mean" in message else "; declare it under `beliefs`"
        raise compiler.source.error(tree, message + hint)
    compiler.uses.beliefs.update(names)
    compiler.uses.foreign.update(() if owner.own else names)
    place = BeliefPlace(owner.entity, predicate, names)
    kinds = {kind for kind, _ in names} if owner.kind is None else None
    times = {name[0] for name in names if declared[name].type == "time"}

    def checked_value(scope: Scope) -> Any:
        belief = place.find(scope)
        if belief is None or not belief.known:
            return UNKNOWN
        if kinds is not None and kind_of(belief.subject) not in kinds:
            return UNKNOWN
        return as_time(belief.value) if times and kind_of(belief.subject) in times else belief.value

    subject_of = owner.entity

    def plain_value(scope: Scope) -> Any:
        """The usual case, which every fact pays for."""
        if (subject := subject_of(scope)) is UNKNOWN:
            return UNKNOWN
        key = (subject, predicate)
        scope.reads.append(key)
        belief = scope.belief_base.beliefs.get(key)
        return belief.value if belief is not None and belief.known else UNKNOWN

    value = checked_value if times or kinds else plain_value
    refs = {declared[name].ref for name in names}
    if len(refs) > 1 or (ref := refs.pop()) is None:
        return Node(value, owner.uses, belief=place)
    if all(declared[name].type == "set" for name in names):
        return Node(value, owner.uses, belief=place, keys_of=ref)
    return _keyed(Node(value, owner.uses, belief=place), ref)
