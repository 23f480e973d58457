"""The one place of wiring: services, a bus, a store and HTTP, in one process."""

from volition.runtime.system import EVERYTHING, Runtime, start
from volition.runtime.web import StartError

__all__ = ["EVERYTHING", "Runtime", "StartError", "start"]
