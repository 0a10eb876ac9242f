import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data_dir():
    """The folder of real recordings. Tests that use it skip unless EDGE_PPG_DATA names it."""
    if not os.environ.get("EDGE_PPG_DATA"):
        pytest.skip("set EDGE_PPG_DATA to the folder of real recordings")
    return Path(os.environ["EDGE_PPG_DATA"]).resolve()
