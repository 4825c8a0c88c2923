from importlib.util import find_spec

import pytest


@pytest.fixture
def emulator():
    if find_spec("ale_py") is None:
        pytest.skip("needs ale-py: pip install ale-py")
