"""Arguments that several commands take in the same form."""

import sys
from collections.abc import Collection
from pathlib import Path
from typing import Any, NamedTuple

from volition.cli.terminal import stop


class InputFile(NamedTuple):
    name: str
    content: bytes
    source: str | None
    """The source that maps its rows or payloads; `None` if it holds observations."""


def input_files(arguments: list[str], source: str | None) -> list[InputFile]:
    """Read each `FILE` or `TYPE=FILE`. `-` is standard input."""
    return [_input_file(argument, source) for argument in arguments]


def _input_file(argument: str, source: str | None) -> InputFile:
    own, equals, name = argument.partition("=")
    # A path may hold an equals sign too, as in day=5/part.csv.
    if equals and own and name and not _exists(argument):
        source, argument = own, name
    try:
        if argument == "-":
            return InputFile("stdin", sys.stdin.buffer.read(), source)
        shown = argument.encode(errors="surrogateescape").decode(errors="replace")
        return InputFile(shown, Path(argument).read_bytes(), source)
    except IsADirectoryError:
        stop(f"{argument}: this is a folder; name the files in it, as in {Path(argument, '*')}")
    except OSError as error:
        if argument.lstrip().startswith(("{", "[")):
            stop("an input is a file; to give JSON itself, write - and pipe it in")
        stop(f"{argument}: {(error.strerror or 'cannot be read').lower()}")


def _exists(path: str) -> bool:
    try:
        return Path(path).exists()
    except OSError:
        return False


def key_values(pairs: list[str] | None, option: str) -> dict[str, Any]:
    """Each `K=V`, with V read as in an agent file: `90` is a number, and `"90"` text."""
    values = {}
    for pair in pairs or ():
        key, equals, text = pair.partition("=")
        if not equals or not key.strip():
            stop(f"{option} {pair}: write it as NAME=VALUE")
        values[key.strip()] = typed_value(text)
    return values


def subject_among(
    args: dict[str, Any], kind: str | None, declared: Collection[str]
) -> tuple[str | None, dict[str, Any]]:
    """Under `each: host`, `--arg host=web1` names the subject. Returns it, and the other args."""
    if kind is None or kind not in args or kind in declared:
        return None, args
    return str(args[kind]), {name: value for name, value in args.items() if name != kind}


def typed_value(text: str) -> Any:
    """A number, truth, null, quoted text, list or mapping. Anything else is text as it stands."""
    import json
    import re

    from ruamel.yaml import YAML
    from ruamel.yaml.error import YAMLError

    plain = r"[+-]?(0|[1-9]\d*)?(\.\d+)?(?<=\d)([eE][+-]?\d+)?|(?i:true|false|null)"
    if not re.fullmatch(plain, text.strip()) and not text.lstrip().startswith(("[", "{", '"', "'")):
        return text
    try:
        loaded = YAML(typ="safe", pure=True).load(text)
        return json.loads(json.dumps(loaded, default=str, allow_nan=False))
    except (YAMLError, ValueError, TypeError, RecursionError):
        return text
