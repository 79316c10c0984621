import pytest

from support.outage import write_outage


@pytest.fixture(scope="session")
def outage_file(tmp_path_factory):
    return write_outage(tmp_path_factory.mktemp("outage") / "outage.jsonl")


@pytest.fixture
def outage(product, outage_file):
    """A user whose files hold the outage. Its store is built once."""
    return product.on(outage_file).with_env(XDG_CACHE_HOME=outage_file.parent / "cache")
