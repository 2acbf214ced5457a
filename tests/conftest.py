import gc
import os
from pathlib import Path

import pytest
from hypothesis import settings

pytest_plugins = ["tests.large", "tests.signatures"]

gc.set_threshold(100_000)  # The libraries hold millions of objects, which each collection visits.

settings.register_profile("seeded", max_examples=60, derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of public data sets."""
    folder = os.environ.get("RANKWISE_DATA")
    if not folder:
        pytest.skip("set RANKWISE_DATA to the folder of public data sets")
    return Path(folder)
