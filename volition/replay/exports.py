"""Lines of an export, put back into the form in which their sources take them.

The record holds each item of a `split` payload by itself, and a mapping's `id` as the
observation's own.
"""

from collections.abc import Iterator

from volition_contracts.names import Json
from volition_shared.expressions import Scope
from volition_shared.inputs import Input
from volition_shared.program import Program
from volition_shared.program.sources import Mapping


def restore(found: Input, program: Program, params: dict[str, Json]) -> list[str]:
    """Change the lines in place, and return warnings about what could not be put back."""
    every_param = program.definition.params | params
    partial: dict[str, str] = {}
    for line, origin in zip(found.items, found.origins, strict=True):
        match line:
            case {"received": _, "type": str(name), "data": data} if name in program.sources:
                mappings = program.sources[name]
                path = _split_path(mappings)
                if path is not None and not _holds(data, path):
                    line["data"] = _payload(data, path)
                    # All the items of one payload have its id, and are no repeats.
                    line.pop("id", None)
                    if lost := sorted(set(_read_beside(mappings, path))):
                        partial.setdefault(
                            name,
                            f"{origin}: an export holds only the items of source {name}, "
                            f"so this replay does not know {', '.join(lost)}",
                        )
                elif "id" in line and line["id"] in _mapped_ids(mappings, data, every_param):
                    # Two sources may both number their rows from 1.
                    del line["id"]
    return list(partial.values())


def _split_path(mappings: list[Mapping]) -> tuple[str, ...] | None:
    """The fields of `data` that lead to the list, if every mapping splits the same one."""
    paths = {mapping.split and mapping.split.path for mapping in mappings}
    path = paths.pop() if len(paths) == 1 else None
    return path[1:] if path and path[0] == "data" else None


def _holds(data: Json, path: tuple[str, ...]) -> bool:
    for key in path:
        data = data.get(key) if isinstance(data, dict) else None
    return isinstance(data, list)


def _payload(item: Json, path: tuple[str, ...]) -> Json:
    return {path[0]: _payload(item, path[1:])} if path else [item]


def _read_beside(mappings: list[Mapping], path: tuple[str, ...]) -> Iterator[str]:
    for mapping in mappings:
        for read in mapping.uses.paths:
            if read[0] == "data" and read[1 : len(path) + 1] != path[: len(read) - 1]:
                yield ".".join(read)


def _mapped_ids(mappings: list[Mapping], data: Json, params: dict[str, Json]) -> list[str]:
    scope = Scope(0, params, {"data": data})
    return [str(it.id.render(scope)).strip() for it in mappings if it.id and not it.split]
