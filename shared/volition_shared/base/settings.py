"""The operator's settings, from `VOLITION_*` variables."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AliasChoices, BeforeValidator, Field, SecretStr
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from volition_contracts.definition.fields import Period


def _split(value: object) -> object:
    if isinstance(value, str):
        return [item.strip() for item in value.split(",") if item.strip()]
    return value


CommaList = Annotated[list[str], NoDecode, BeforeValidator(_split)]


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="VOLITION_", env_ignore_empty=True, validate_by_name=True
    )

    data: Path = Path(".volition")
    host: str = "127.0.0.1"
    port: int = Field(8710, ge=0, le=65535)
    published_on_loopback: bool = False
    """It binds all addresses inside a container whose port is published on loopback only."""
    public_url: str | None = Field(None, pattern=r"^https?://[^\s/?#]+[^\s?#]*$")
    """Where people reach the gateway. The links in mails begin with it."""
    shadow: bool = False
    live_prefix: str | None = None
    """Set by `in_effect` for a shadow: the prefix of the system that it listens to."""

    nats_url: str | None = None
    nats_credentials: Path | None = None
    nats_ca: Path | None = None
    nats_cert: Path | None = None
    nats_key: Path | None = None
    nats_replicas: int = Field(1, ge=1, le=5)
    prefix: str = Field("volition", pattern=r"^[A-Za-z0-9_-]+$")
    mongo_url: str | None = None
    database: str = "volition"
    partitions: int = Field(4, ge=1, le=1024)
    lease: Period = "5s"
    intake_limit: int = Field(50_000, ge=1)
    request_rows: int = Field(100_000, ge=1)
    """A request is held in memory whole, also when it is read again after a restart."""
    retention: Period | None = None
    reading_retention: Period | None = None
    """In place of `retention`, for observations and for beliefs' history."""
    encryption_key: SecretStr | None = Field(None, min_length=32)
    """For secret results and stored tokens. Of several, separated by commas, the first encrypts."""
    function_timeout: Period = "20s"
    """For one call of a `@volition.function`. Loading an agent's Python file has twice as long."""

    qdrant_url: str | None = None
    qdrant_api_key: SecretStr | None = None
    embedding_model: str = "Xenova/all-MiniLM-L6-v2"
    embedding_url: str | None = None
    model: str | None = None
    model_timeout: Period = "60s"
    openai_base_url: str | None = Field(None, validation_alias=AliasChoices("OPENAI_BASE_URL"))
    openai_api_key: SecretStr | None = Field(None, validation_alias=AliasChoices("OPENAI_API_KEY"))

    # What a definition sent through the API may use. An entry is `VALUE`, or `TENANT=VALUE`.
    allow_python: CommaList = Field(default_factory=list)
    allow_commands: CommaList = Field(default_factory=list)
    allow_paths: CommaList = Field(default_factory=list)
    allow_secrets: CommaList = Field(default_factory=list)
    allow_hosts: CommaList = Field(default_factory=list)

    mcp_allow: Annotated[list[Literal["approve", "deploy"]], NoDecode, BeforeValidator(_split)] = (
        Field(default_factory=list)
    )
    """What an assistant may do over MCP, beyond reading, telling and trying drafts."""

    log_level: Annotated[
        Literal["DEBUG", "INFO", "WARNING", "ERROR", "CRITICAL"], BeforeValidator(str.upper)
    ] = "INFO"
    log_json: bool = False
    crash_at: str | None = Field(None, pattern=r"^[a-z]+:[a-z_]+(:\d+)?$")
    """For fault tests: `SERVICE:POINT`, at which the process kills itself."""

    def in_effect(self) -> Self:
        """A shadow works under a prefix, a database and a folder of its own."""
        if not self.shadow or self.live_prefix:
            return self
        own = {
            "live_prefix": self.prefix,
            "prefix": f"{self.prefix}-shadow",
            "database": f"{self.database}-shadow",
            "data": self.data / "shadow",
        }
        return self.model_copy(update=own)
