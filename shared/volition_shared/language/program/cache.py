"""Compiles each definition once, however many agents and services run it."""

import json
import re
from typing import TYPE_CHECKING
from weakref import WeakValueDictionary

from pydantic import ValidationError

from volition_contracts.definition import Definition
from volition_contracts.ring.commands import Deploy
from volition_shared.base.encryption import Cipher, EncryptionError
from volition_shared.base.problems import DefinitionError, Diagnostic, unknown_name
from volition_shared.language import user_code
from volition_shared.language.expressions.calls import RESERVED_FUNCTIONS
from volition_shared.language.permissions import NotAllowedError, Permissions
from volition_shared.language.program.program import Program, compile_program
from volition_shared.language.user_code import UserCode, UserCodeError

if TYPE_CHECKING:
    from volition_shared.base.settings import Settings

_RECENT = 32


class Programs:
    def __init__(
        self, settings: "Settings | None" = None, *, recording: bool = True, shortcuts: bool = True
    ) -> None:
        """`settings` say which Python files may run. Without them, every file is the caller's."""
        self.recording = recording
        """Whether anybody will ask the cores for their `changes`."""
        self.shortcuts = shortcuts
        """They change no decision, and so are turned off only to test that."""
        self._settings = settings
        self._in_use: WeakValueDictionary[tuple[str, str], Program] = WeakValueDictionary()
        self._recent: list[Program] = []

    def get(self, deploy: Deploy, tenant: str = "") -> Program:
        """Raises `DefinitionError`. It also makes `deploy` share the program's copy of the text.

        Any thread may call it: at worst, two compile the same definition.
        """
        program = self._get(deploy, tenant)
        self._check_key(program)
        return program

    def _get(self, deploy: Deploy, tenant: str) -> Program:
        # Before the cache, which may hold the same program for an agent that is allowed it.
        self._check_python(deploy, tenant)
        key = (deploy.definition, deploy.python.sha256 if deploy.python else "")
        program = self._in_use.get(key)
        if program is None:
            program = self._compile(deploy)
            program.text = deploy.definition
            self._in_use[key] = program
            self._recent = [*self._recent[-_RECENT:], program]
        deploy.definition = program.text
        declared = program.definition.params
        if strangers := [name for name in deploy.params if name not in declared]:
            message = unknown_name("parameter", strangers[0], declared)
            raise DefinitionError([Diagnostic(("params",), message)])
        return program

    def accepted(self, deploy: Deploy, tenant: str) -> Program:
        """The program of an agent that is already deployed.

        If its Python file has since changed, gone or ceased to be allowed, the rest of the agent
        goes on, and each call of one of its functions is a fault that says so.
        """
        try:
            return self._get(deploy, tenant)
        except DefinitionError as error:
            if deploy.python is None:
                raise
            reason = error.problems[0].message

        def unavailable(*_args: object, **_named: object) -> None:
            raise UserCodeError(reason)

        called = set(re.findall(r"\w+(?= *\()", deploy.definition)) - set(RESERVED_FUNCTIONS)
        definition = Definition.model_validate_json(deploy.definition)
        return compile_program(definition, UserCode(dict.fromkeys(called, unavailable), {}))

    def _check_key(self, program: Program) -> None:
        """An embedded runtime makes its own."""
        settings = self._settings
        if settings is None or not settings.mongo_url or settings.shadow:
            return
        for name, action in program.definition.actions.items():
            try:
                if action.secret_result:
                    Cipher(settings).check()
            except EncryptionError as error:
                problem = Diagnostic(("actions", name, "secret_result"), str(error))
                raise DefinitionError([problem]) from None

    def _check_python(self, deploy: Deploy, tenant: str) -> None:
        if deploy.python is None or self._settings is None:
            return
        try:
            Permissions(self._settings, tenant, deploy.trusted).python(deploy.python)
        except NotAllowedError as error:
            raise DefinitionError([Diagnostic(("python",), str(error))]) from None

    def _compile(self, deploy: Deploy) -> Program:
        try:
            definition = Definition.model_validate(json.loads(deploy.definition))
            code = user_code.load(deploy.python) if deploy.python else None
            return compile_program(definition, code)
        except ValidationError as error:
            problems = [Diagnostic(found["loc"], found["msg"]) for found in error.errors()]
        except UserCodeError as error:
            problems = [Diagnostic(("python",), str(error))]
        except (json.JSONDecodeError, RecursionError) as error:
            problems = [Diagnostic((), f"the definition is not JSON: {error}")]
        raise DefinitionError(problems)
