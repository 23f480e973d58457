"""Deliveries to a source's own URL: their signature, and what their headers say."""

import hashlib
import hmac
from collections.abc import Mapping
from urllib.parse import parse_qs

from pydantic_core import from_json

from volition_contracts.definition import Definition
from volition_contracts.definition.fields import Secret
from volition_contracts.definition.sources import WebhookSpec
from volition_contracts.names import Json
from volition_shared.secrets import reveal
from volition_shared.source_specs import mappings_of

_SIGNATURE = "x-hub-signature-256"
_EVENT = "x-github-event"
_DELIVERY = "x-github-delivery"


class SignatureError(ValueError):
    """The delivery is not signed with the source's secret."""


def webhook_of(definition: Definition, source: str) -> WebhookSpec | None:
    """The signature that a source demands. One mapping's demand holds for the whole list."""
    mappings = mappings_of(definition, source)
    return next((mapping.webhook for mapping in mappings if mapping.webhook), None)


def verify(webhook: WebhookSpec, headers: Mapping[str, str], body: bytes) -> None:
    """Raises `SignatureError`, or `MissingSecretError` if the operator has not set the secret."""
    given = _header(headers, _SIGNATURE)
    if not given:
        raise SignatureError("this source needs a signature in the X-Hub-Signature-256 header")
    secret = reveal(Secret(secret=webhook.secret)).encode(errors="surrogateescape")
    expected = f"sha256={hmac.new(secret, body, hashlib.sha256).hexdigest()}"
    if not hmac.compare_digest(given.lower().encode(errors="replace"), expected.encode()):
        raise SignatureError("X-Hub-Signature-256 does not match this body and the source's secret")


def github_observation(source: str, headers: Mapping[str, str], body: bytes) -> Json:
    """A GitHub delivery as an observation, or `None` if the headers are not GitHub's.

    Raises a `ValueError` if the body is not what GitHub sends.
    """
    event, delivery = _header(headers, _EVENT), _header(headers, _DELIVERY)
    if not event and not delivery:
        return None
    if body.startswith(b"payload="):
        body = parse_qs(body.decode(errors="replace")).get("payload", [""])[0].encode()
    try:
        payload = from_json(body, allow_inf_nan=False)
    except ValueError as error:
        raise ValueError(f"the delivery's body is not JSON: {error}") from None
    if not isinstance(payload, dict):
        raise ValueError("the delivery's body is not a JSON object")
    named = {name: text for name, text in (("event", event), ("delivery", delivery)) if text}
    observation = {"type": source, "source": "github", "data": {**payload, **named}}
    return {**observation, "id": delivery} if delivery else observation


def _header(headers: Mapping[str, str], name: str) -> str:
    return next((value.strip() for key, value in headers.items() if key.lower() == name), "")
