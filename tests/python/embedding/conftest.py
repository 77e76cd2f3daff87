import os
from pathlib import Path

import pytest

from edgert._native import ort


@pytest.fixture(scope="session")
def package(request):
    """What tests/package/check has installed and built."""
    folder = Path(request.config.rootpath, "build", "package")
    if not (folder / "programs").is_dir():
        pytest.skip("needs `make test-package`")
    return folder


@pytest.fixture(scope="session")
def native_environment():
    """For a program without Python, which cannot find ONNX Runtime's wheel by itself."""
    return {"EDGERT_ORT_LIBRARY": str(ort.choose_library(None)), **os.environ}
