"""What each backend says of itself and of its files, with no device."""

import os

import pytest

import edgert
import tiny_models
from compiled_models import echo_nef, echo_om
from edgert._core import ForkDetector, backend_for, backends, model_damage
from processes import run_python


def test_each_backend_describes_itself():
    def abilities(backend):
        names = ("compiled", "holds_several_models", "takes_frames", "runs_whole_graph")
        return {name for name in names if getattr(backend, name)}

    assert [(each.name, each.title, each.suffix) for each in backends()] == [
        ("onnxruntime", "ONNX Runtime", ".onnx"),
        ("ascend", "Ascend", ".om"),
        ("kneron", "Kneron", ".nef"),
    ]
    assert [abilities(each) for each in backends()] == [
        set(),
        {"compiled", "runs_whole_graph"},
        {"compiled", "runs_whole_graph", "holds_several_models", "takes_frames"},
    ]


@pytest.mark.parametrize(
    ("path", "index"),
    [("a.onnx", 0), ("a", 0), ("a.nef.edgert", 0), ("a.om/b", 0), ("a.om", 1), ("b/a.NEF", 2)],
)
def test_the_suffix_alone_picks_a_backend(path, index):
    assert backend_for(path) is backends()[index]


def test_a_session_also_goes_by_the_first_bytes(acl, tmp_path):
    assert edgert.Session(echo_om(tmp_path / "m.onnx")).backend.name == "ascend"
    assert edgert.Session(tiny_models.identity(tmp_path / "m.bin")).backend.name == "onnxruntime"


def test_every_declared_option_is_a_keyword_of_session(tmp_path):
    keywords = edgert.Session(tiny_models.identity(tmp_path / "m.onnx")).options
    declared = [option.keyword for each in backends() for option in each.options]
    assert len(declared) == len(set(declared)) == 6
    assert set(declared) <= set(keywords)


@pytest.mark.parametrize(
    ("name", "change", "cause"),
    [
        ("m.om", lambda data: data[:-1], "its header promises"),
        ("m.om", lambda data: data + b"\0", "its header promises"),
        ("m.OM", lambda data: data[:100], "cut off within its header"),
        ("m.om", lambda data: b"", "begins with IMOD"),
        ("m.nef", lambda data: data[:-1], "checksum"),
        ("m.nef", lambda data: b"x" + data[1:], "checksum"),
        ("m.nef", lambda data: bytes(4), "checksum"),  # The CRC of nothing is 0.
        ("m.nef", lambda data: b"", "checksum"),
    ],
)
def test_damage_is_explained(tmp_path, name, change, cause):
    path = (echo_nef if name == "m.nef" else echo_om)(tmp_path / name)
    assert model_damage(path) is None
    path.write_bytes(change(path.read_bytes()))
    assert cause in model_damage(path)


def test_what_only_a_load_can_judge_is_not_damage(tmp_path):
    (tmp_path / "zipped.om").write_bytes(b"PK\x03\x04")
    (tmp_path / "m.onnx").write_bytes(b"anything")
    echo_nef(tmp_path / "unknown_chip.nef", "KL530")
    assert [model_damage(path) for path in tmp_path.iterdir()] == [None] * 3


def test_a_file_that_cannot_be_read_is_an_error_and_not_damage(tmp_path):
    with pytest.raises(edgert.FileNotFound, match=r"m\.nef does not exist"):
        model_damage(tmp_path / "m.nef")
    os.mkfifo(tmp_path / "m.om")
    with pytest.raises(edgert.ModelError, match="not a regular file"):
        model_damage(tmp_path / "m.om")


def test_only_a_child_is_forked():
    assert not ForkDetector().forked
    script = """
        import os
        from edgert._core import ForkDetector
        inherited = ForkDetector()
        if os.fork() == 0:
            print(inherited.forked, ForkDetector().forked, flush=True)
            os._exit(0)
        os.wait()
        print(inherited.forked)
    """
    assert run_python(script).stdout.split() == ["True", "False", "False"]
