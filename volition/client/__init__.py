"""Talking to a running Volition over HTTP."""

from volition.client.calls import Client
from volition.client.connection import ClientError

__all__ = ["Client", "ClientError"]
