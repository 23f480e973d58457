"""Expressions: a subset of Python, compiled once to closures, with unknown as a third value."""

from volition_shared.expressions.expression import Expression, compile_expression
from volition_shared.expressions.scope import Scope
from volition_shared.expressions.syntax import ExpressionError
from volition_shared.expressions.templates import Template, compile_template
from volition_shared.expressions.values import UNKNOWN, as_text
from volition_shared.expressions.vocabulary import Vocabulary

__all__ = [
    "UNKNOWN",
    "Expression",
    "ExpressionError",
    "Scope",
    "Template",
    "Vocabulary",
    "as_text",
    "compile_expression",
    "compile_template",
]
