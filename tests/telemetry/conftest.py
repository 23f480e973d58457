from tests.host.conftest import stack

__all__ = ["stack"]
