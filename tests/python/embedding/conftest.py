import os

import pytest

from edgert._native import libraries
from system import INSTALLED, fixture_needs


@pytest.fixture(scope="session")
@fixture_needs("installed")
def package():
    """What tests/package/check has installed and built."""
    return INSTALLED


@pytest.fixture(scope="session")
def native_environment():
    """For a program without Python, which cannot find ONNX Runtime's wheel by itself."""
    return {"EDGERT_ORT_LIBRARY": str(libraries.choose_library("ort_library")), **os.environ}
