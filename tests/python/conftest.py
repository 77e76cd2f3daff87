import os
from pathlib import Path

import pytest

import edgert

SHARED = Path(__file__).resolve().parents[3] / "shared" / "data"


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """CI installs everything, so a skip there means that a test has silently stopped running."""
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"skipped in CI: {report.longrepr[2]}"
    return report


@pytest.fixture(scope="session")
def footage():
    """Real clips and photos, which are not ours to redistribute."""
    if not SHARED.is_dir():
        pytest.skip("needs the test footage in ../shared/data")
    return SHARED


@pytest.fixture(params=edgert.supported_isas())
def isa(request):
    return request.param
