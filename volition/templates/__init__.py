"""The roles that `volition init` writes. Each is a folder beside this file."""

import json
import re
from contextlib import suppress
from pathlib import Path

from volition.schemas import agent_schema
from volition_shared.problems import unknown_name

_HERE = Path(__file__).parent


class TemplateError(ValueError):
    pass


def names() -> list[str]:
    return sorted(readme.parent.name for readme in _HERE.glob("*/README.md"))


def first_commands(name: str) -> list[str]:
    """Those with which its README opens."""
    readme = (_HERE / name / "README.md").read_text(encoding="utf-8")
    return re.findall(r"^volition .*", readme, re.MULTILINE)


def write(name: str, folder: Path) -> list[Path]:
    """All of a template's files, or none."""
    if name not in names():
        raise TemplateError(unknown_name("template", name, names()))
    files = {folder / file.name: file.read_bytes() for file in sorted((_HERE / name).iterdir())}
    files[folder / "agent.schema.json"] = json.dumps(agent_schema(), indent=2).encode() + b"\n"
    written: list[Path] = []
    try:
        if taken := [str(path) for path in files if path.exists() or path.is_symlink()]:
            raise TemplateError(
                f"nothing was written, since these already exist: {', '.join(taken)}; "
                "name another folder"
            )
        folder.mkdir(parents=True, exist_ok=True)
        for path, content in files.items():
            with path.open("xb") as file:
                written.append(path)
                file.write(content)
    except OSError as error:
        for path in written:
            with suppress(OSError):
                path.unlink()
        raise TemplateError(f"cannot write {error.filename or folder}: {error.strerror}") from None
    return written
