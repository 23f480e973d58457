"""Compiles each definition once, however many agents and services run it."""

import json
import re
from collections.abc import Callable
from weakref import WeakValueDictionary

from pydantic import ValidationError

from volition_contracts.definition import Definition
from volition_contracts.ring.commands import Deploy, PythonFile
from volition_shared import user_code
from volition_shared.expressions.calls import BUILT_IN_FUNCTIONS
from volition_shared.problems import DefinitionError, Problem, unknown_name
from volition_shared.program.program import Program, compile_program
from volition_shared.user_code import UserCode, UserCodeError

_RECENT = 32


class Programs:
    def __init__(
        self, *, recording: bool = True, load: Callable[[PythonFile], UserCode] = user_code.load
    ) -> None:
        self.recording = recording
        """Whether anybody will ask the cores for their `changes`."""
        self._load = load
        self._in_use: WeakValueDictionary[tuple[str, str], Program] = WeakValueDictionary()
        self._recent: list[Program] = []

    def get(self, deploy: Deploy) -> Program:
        """Raises `DefinitionError`. It also makes `deploy` share the program's copy of the text."""
        key = (deploy.definition, deploy.python.sha256 if deploy.python else "")
        program = self._in_use.get(key)
        if program is None:
            program = self._in_use[key] = self._compile(deploy)
            program.text = deploy.definition
            self._recent = [*self._recent[-_RECENT:], program]
        deploy.definition = program.text
        declared = program.definition.params
        if strangers := [name for name in deploy.params if name not in declared]:
            message = unknown_name("parameter", strangers[0], declared)
            raise DefinitionError([Problem(("params",), message)])
        return program

    def accepted(self, deploy: Deploy) -> Program:
        """The program of an agent that is already deployed.

        If its Python file has since changed or gone, the rest of the agent goes on, and each call
        of one of its functions is a fault that says so.
        """
        try:
            return self.get(deploy)
        except DefinitionError as error:
            if deploy.python is None:
                raise
            reason = error.problems[0].message

        def unavailable(*_args: object, **_named: object) -> None:
            raise UserCodeError(reason)

        called = set(re.findall(r"\w+(?= *\()", deploy.definition)) - set(BUILT_IN_FUNCTIONS)
        definition = Definition.model_validate_json(deploy.definition)
        return compile_program(definition, UserCode(dict.fromkeys(called, unavailable), {}))

    def _compile(self, deploy: Deploy) -> Program:
        try:
            definition = Definition.model_validate(json.loads(deploy.definition))
            return compile_program(definition, self._load(deploy.python) if deploy.python else None)
        except ValidationError as error:
            problems = [Problem(found["loc"], found["msg"]) for found in error.errors()]
        except UserCodeError as error:
            problems = [Problem(("python",), str(error))]
        except (json.JSONDecodeError, RecursionError) as error:
            problems = [Problem((), f"the definition is not JSON: {error}")]
        raise DefinitionError(problems)
