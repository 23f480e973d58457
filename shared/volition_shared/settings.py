"""The operator's settings, from `VOLITION_*` variables."""

from pathlib import Path
from typing import Annotated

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
    port: int = 8710
    shadow: bool = False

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
    intake_limit: int = Field(200_000, ge=1)
    retention: Period | None = None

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

    log_level: str = "INFO"
    log_json: bool = False
