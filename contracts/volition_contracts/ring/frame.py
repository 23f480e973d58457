"""Moments, and the frames in which they travel from one service to the next."""

from dataclasses import dataclass
from typing import Annotated, Literal, TypeAlias

from pydantic import BaseModel, ConfigDict, Field

from volition_contracts.names import Micros
from volition_contracts.ring.commands import Command
from volition_contracts.ring.events import ServiceEvent
from volition_contracts.ring.feedback import Feedback
from volition_contracts.ring.lessons import Lesson
from volition_contracts.ring.tenant import TenantNews

Event: TypeAlias = ServiceEvent | Command | Feedback | Lesson | TenantNews


@dataclass(slots=True)
class Moment:
    """One input of one agent, with its clock reading and what the services so far made of it."""

    tenant: str
    agent: str
    at: Micros
    events: list[Annotated[Event, Field(discriminator="kind")]]
    more: bool = False
    """More moments of this instant follow, so timers, places and steps must wait."""
    inputs: int = 0
    """How many inputs the agent has had from people and sources; 0 in a timer's moment."""
    origin: str = ""
    """Names its input, alike each time that is taken in. If it is empty, the time does."""


@dataclass(slots=True)
class Idle:
    """Nothing was waiting behind a frame, in the intake or at any service that it has passed."""

    heard: int
    """The number of the last feedback that perception had from this partition's intentions."""
    governed: list[str]
    """The tenants whose actions may need a clearance."""


class Frame(BaseModel):
    """Whatever moments were waiting for one partition, in order."""

    model_config = ConfigDict(defer_build=True)

    version: Literal[1] = 1
    number: int
    """Gapless for each sender and partition."""
    clock: Micros
    """Every moment earlier than this has been sent, so earlier timers may fire."""
    moments: list[Moment]
    traces: list[str] = Field(default_factory=list)
    """W3C trace parents of the sampled inputs that it carries."""
    behind: list[tuple[str, str, Micros]] = Field(default_factory=list)
    """Tenants and agents whose input is still being worked on, each with its own `clock`."""
    idle: Idle | None = None
