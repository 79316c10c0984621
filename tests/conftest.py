import os

import pytest

from support.product import Product

_OURS = ("BERSERK_", "BZRK_", "XDG_", "CLAUDE", "OPENAI_", "ANTHROPIC_", "HERMES_")


@pytest.fixture(autouse=True, scope="session")
def scratch_environment(tmp_path_factory):
    """Code that runs inside the test process sees neither the developer's HOME nor their keys."""
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith(_OURS)]:
            patch.delenv(name)
        home = str(tmp_path_factory.mktemp("home"))
        for name in ("HOME", "USERPROFILE", "APPDATA"):
            patch.setenv(name, home)
        yield


@pytest.fixture
def product(tmp_path):
    """A user with a fresh HOME. `product.on(path)` reads local files."""
    return Product(tmp_path / "home")
