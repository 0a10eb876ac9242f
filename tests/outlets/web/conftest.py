import pytest

from edge_ppg.outlets.web.access import Address
from edge_ppg.outlets.web.live_page import live_page


@pytest.fixture(autouse=True)
def state_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("STATE_DIRECTORY", str(tmp_path / "state"))
    return tmp_path / "state"


@pytest.fixture
def outlet():
    with live_page(Address("127.0.0.1", 0)) as page:
        yield page


@pytest.fixture
def guarded(state_folder):
    """The page and its link. This address needs a token as one of the network's does, but is loopback."""
    with live_page(Address("127.0.0.2", 0)) as page:
        yield page, next(state_folder.iterdir()).read_text().strip()
