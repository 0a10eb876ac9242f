import pytest

from edge_ppg.outlets.web.access import Address
from edge_ppg.outlets.web.live_page import live_page


@pytest.fixture(autouse=True)
def state_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("STATE_DIRECTORY", str(tmp_path / "state"))
    return tmp_path / "state"


@pytest.fixture
def outlet():
    """It needs no token."""
    with live_page(Address("127.0.0.1", 0), is_demo=True) as page:
        yield page


@pytest.fixture
def guarded(state_folder):
    """The page and its link."""
    with live_page(Address("127.0.0.1", 0)) as page:
        yield page, next(state_folder.iterdir()).read_text().strip()
