"""An agent's `python` file: the decorators that it uses, and loading it by its hash."""

import hashlib
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar

from volition_contracts.ring.commands import PythonFile

F = TypeVar("F", bound=Callable[..., Any])
_ROLE = "__volition_role__"


class UserCodeError(ValueError):
    """The file is missing, has changed, or raised while it was loaded."""


@dataclass(frozen=True, slots=True)
class UserCode:
    functions: dict[str, Callable[..., Any]]
    actions: dict[str, Callable[..., Any]]


def function(code: F) -> F:
    """Make a function callable from expressions. It must be pure: same arguments, same result."""
    setattr(code, _ROLE, "function")
    return code


def action(code: F) -> F:
    """Make a function, plain or async, the `via: python` action of its name."""
    setattr(code, _ROLE, "action")
    return code


def pin(path: Path) -> PythonFile:
    return PythonFile(str(path.resolve()), hashlib.sha256(_read(path)).hexdigest())


def load(file: PythonFile) -> UserCode:
    return _load(file.path, file.sha256)


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise UserCodeError(f"cannot read the Python file {path}: {error.strerror}") from None


@cache
def _load(path: str, sha256: str) -> UserCode:
    source = _read(Path(path))
    if hashlib.sha256(source).hexdigest() != sha256:
        raise UserCodeError(f"{path} has changed since it was deployed; deploy the agent again")
    module = ModuleType(f"volition_agent_{sha256[:16]}")
    module.__file__ = path
    sys.modules[module.__name__] = module
    try:
        exec(compile(source, path, "exec"), module.__dict__)
    except Exception as error:
        del sys.modules[module.__name__]
        raise UserCodeError(f"{path} did not load: {type(error).__name__}: {error}") from error

    def with_role(role: str) -> dict[str, Callable[..., Any]]:
        return {
            name: value
            for name, value in vars(module).items()
            if callable(value) and getattr(value, _ROLE, None) == role
        }

    return UserCode(with_role("function"), with_role("action"))
