"""Which model, if any, an agent has."""

import json

from volition_shared.settings import Settings


def model_name(settings: Settings, wanted: str | None) -> str | None:
    """The file's `llm.model` comes first, but counts only if the operator has set up a server."""
    reachable = settings.model or settings.openai_base_url or settings.openai_api_key
    return (wanted or settings.model) if reachable else None


def has_model(settings: Settings, definition: str) -> bool:
    """The value of `Deploy.model`, for a definition as JSON text."""
    try:
        wanted = json.loads(definition)["llm"]["model"]
    except (ValueError, LookupError, TypeError, RecursionError):
        wanted = None
    return model_name(settings, wanted) is not None
