from collections.abc import Iterator

import pytest

from tests.support.gateway import Live, Remote
from volition_shared.settings import Settings


@pytest.fixture(scope="package")
def live(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Live]:
    """A server with no API keys."""
    with Live(Settings(data=tmp_path_factory.mktemp("open"), port=0)) as server:
        yield server


@pytest.fixture
def agent(live: Live) -> Remote:
    return live.deploy()
