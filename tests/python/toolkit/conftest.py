import pytest
import torch
from click.testing import CliRunner

from edgert.cli import commands
from edgert.toolkit.measuring.timing import Timing
from toolchains import Toolchains
from toolkit_models import RECIPE, convnet, write_photos


@pytest.fixture(autouse=True)
def repeatable_torch():
    torch.set_num_threads(1)
    torch.manual_seed(0)


@pytest.fixture
def command():
    """Runs `edgert` in this process. An exception that would be a traceback fails the test."""

    def run(*words, status=0):
        result = CliRunner().invoke(commands, list(map(str, words)), catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return run


@pytest.fixture(scope="session")
def pictures(tmp_path_factory):
    return write_photos(tmp_path_factory.mktemp("pictures"), 30)


@pytest.fixture
def float_model(tmp_path):
    return convnet(tmp_path / "float.onnx", recipe=RECIPE)


@pytest.fixture
def toolchains(tmp_path_factory, monkeypatch):
    return Toolchains(tmp_path_factory.mktemp("toolchains"), monkeypatch)


@pytest.fixture
def untimed(monkeypatch):
    """Timing two models takes a second."""
    for module in ("measuring.pairing", "quantizing.run"):
        monkeypatch.setattr(f"edgert.toolkit.{module}.time_pair", lambda *_: Timing(1, 1, 1))
