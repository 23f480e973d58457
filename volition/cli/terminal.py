"""Writing to the terminal: results to standard output, all else to standard error."""

import re
import sys
from typing import NoReturn

import typer

FAILED = 1
"""A failed test, a difference or rejected input."""
BAD_USAGE = 2
"""Bad usage or a bad file."""

_UNSAFE = re.compile("[\x00-\x08\x0a-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def plain(text: str) -> str:
    """One line in which users' text cannot move the cursor, set colours or reorder characters."""
    return _UNSAFE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def warn(message: str) -> None:
    print(*map(plain, message.split("\n")), sep="\n", file=sys.stderr)


def stop(message: str, status: int = BAD_USAGE) -> NoReturn:
    warn(message)
    raise typer.Exit(status)
