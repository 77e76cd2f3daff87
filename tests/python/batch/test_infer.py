import json
import random
import re
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

import tiny_models
from edgert import InvalidInput
from edgert._batch.tensors.info_file import MOST_BYTES, parse_info
from edgert.cli import commands
from processes import run_edgert

A = np.arange(6, dtype=np.float32).reshape(3, 2)
B = A[::-1] + 10
PAIR = "s a.bin (3,2)\ns b.bin (3,2)\n"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tiny_models.sum_and_product(tmp_path / "free.onnx")
    tiny_models.sum_and_product(tmp_path / "fixed.onnx", (3, 2))
    A.tofile("a.bin")
    B.tofile("b.bin")


def infer(info, *flags, model="free.onnx", out="out", status=0):
    Path("info.txt").write_bytes(info.encode() if isinstance(info, str) else info)
    words = ["--model_path", model, "--input_info_file_path", "info.txt"]
    words += ["--infer_res_save_path", out, *flags]
    result = CliRunner().invoke(commands, ["infer", *map(str, words)], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def contents(folder="out"):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def test_the_scripts_command_line_and_files():
    A[:1].tofile("c.bin")
    Path("info.txt").write_text("7 a.bin (3,2)\nx c.bin [1,2] cat\n7 b.bin (3,2)\nx c.bin 1,2\n")
    flags = (
        "--model_path=free.onnx --device_id=0 --cpu_run=True --sync_infer=False --workspace=1 "
        "--input_info_file_path=info.txt --input_dtypes=float32,float32 "
        "--infer_res_save_path=out/deep --res_save_type=bin"
    )
    printed = run_edgert("infer", *flags.split()).stdout
    written = contents("out/deep")
    times = written.pop("infer_time.txt").decode()
    assert written == {
        "7.0.bin": (A + B).tobytes(),
        "7.1.bin": (A * B).tobytes(),
        "x.0.bin": (A[:1] * 2).tobytes(),
        "x.1.bin": (A[:1] ** 2).tobytes(),
    }
    assert printed == f"[INFO] Infer time:\n{times}\n"
    form = (
        r"total infer num: 2\ntotal pure infer time\(ms\): (\S+)\n"
        r"average pure infer time\(ms\): (\S+)\n"
        r"average pure infer time after workspace\(ms\): (\S+)\n"
    )
    total, mean, second = map(float, re.fullmatch(form, times).groups())
    assert mean == pytest.approx(total / 2) and 0 < second < total


@pytest.mark.parametrize(("shape", "dtype"), [((), "int64"), ((2, 3), "float16"), ((0, 2), "bool")])
def test_npy_keeps_the_type_and_shape(shape, dtype):
    tiny_models.identity(Path("m.onnx"), ["n", shape[1]] if shape else (), dtype)
    values = np.ones(shape, dtype)
    values.tofile("v.bin")
    infer(f"k v.bin {shape}", "--res-save-type=npy", model="m.onnx")
    np.testing.assert_array_equal(np.load("out/k.0.npy"), values, strict=True)
    infer(f"k v.bin {shape}", model="m.onnx")
    assert contents()["k.0.bin"] == values.tobytes()


@pytest.mark.parametrize(
    "info",
    [
        PAIR.replace("\n", "\r\n"),
        PAIR.replace("\n", "\r"),
        PAIR.encode("utf-8-sig"),
        PAIR.encode("utf-16"),
        "\ufeffs a.bin (3,2)\n\ufeffs b.bin (3,2)\n\x1a",
        "\n# key path shape\n  s\ta.bin\t( 3, 2 )\t\n\t\t\n\ns \xa0 b.bin  [3, 2,]",
        '"s"\t"a.bin"\t"(3, 2)"\ns b.bin torch.Size([3, 2])',
        "s a.bin 3, 2 label\ns b.bin 3x2",
        "s a.bin\ns b.bin",
        "s a.bin (-1,2)\ns b.bin (6,)",
        "s a.bin (1,3,2)\ns b.bin (6)",
        's my a (1).bin (3,2)\ns "b.bin" (3,2)',
    ],
)
def test_info_files_as_people_save_them(info):
    A.tofile("my a (1).bin")
    infer(info, model="fixed.onnx")
    assert contents()["s.0.bin"] == (A + B).tobytes()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("t a.bin (4,2)", r"a\.bin holds 24 bytes, but float32 \(4, 2\) for input 'a' is 32"),
        ("t a.bin (2,3)", r"the shape is \(2, 3\), but input 'a' is \('n', 2\)"),
        ("t a.bin", "it needs a shape"),
        ("t a.bin (3,2)", "the key 't' has no line for input 'b'"),
        ("s a.bin (3,2)", "the key 's' has one input too many"),
        ("t gone.bin (3,2)", "there is no file 'gone.bin'"),
        ("t . (3,2)", "there is no file '.'"),
        ("t a.npy (3,2)", r".*\.npy file"),
        ("t", "it must be a key, a path and a shape"),
        ("../t a.bin (3,2)", "the key '../t'"),
        ("/tmp/t a.bin (3,2)", "the key '/tmp/t'"),
        (f"{'t' * 250} a.bin (3,2)\n{'t' * 250} a.bin (3,2)", "the key is too long"),
        ("t a.bin open('ran','w')", "the shape .* must be whole numbers"),
        ("t a.bin (1+2,2)", "the shape"),
        ("t a.bin (3,2", "the shape"),
        ("t a.bin (3,,2)", "the shape"),
        ("t a.bin (-3,-2)", "the shape"),
        (f"t a.bin ({'9' * 5000},)", "the shape"),
        ("t a.bin (0,-1)", r"a\.bin holds 24 bytes"),
        ("t\0 a.bin (3,2)", "it is not text"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_line_is_named_before_anything_is_written(line, message):
    np.save("a.npy", A)
    before = set(Path().iterdir())
    assert re.search(f"info.txt, line 4: {message}", infer(f"{PAIR}\n{line}", status=1).stderr)
    assert set(Path().iterdir()) - before == {Path("info.txt")}


def test_an_info_file_in_another_encoding_needs_the_flag():
    A.tofile("кот.bin")
    info = "ключ кот.bin (3,2)\nключ b.bin (3,2)".encode("cp1251")
    assert "--encoding" in infer(info, status=1).stderr
    infer(info, "--encoding=cp1251")
    assert contents()["ключ.0.bin"] == (A + B).tobytes()


def test_bad_flags_and_files():
    assert "takes float32,float32" in infer(PAIR, "--input_dtypes=float32,int32", status=1).stderr
    assert "needs one --device" in infer(PAIR, "--device_id=1", status=2).stderr
    assert "contradicts" in infer(PAIR, "--device_id=1", "--device=cuda:0", status=2).stderr
    assert "'cuda:1' is not" in infer(PAIR, "--device_id=1", "--device=cuda", status=1).stderr
    assert "lists no sample" in infer("\n\n", status=1).stderr
    assert "64 MiB" in infer(bytes(MOST_BYTES + 1), status=1).stderr
    assert "a.bin is not a folder" in infer(PAIR, out="a.bin/out", status=1).stderr
    assert not Path("out").exists()


@pytest.mark.parametrize("workspace", [1, 5])
def test_a_workspace_that_leaves_no_sample(workspace):
    report = json.loads(infer(PAIR, "--workspace", workspace, "--json").stdout)
    assert (report["samples"], report["mean_after_workspace_ms"]) == (1, 0)
    assert contents()["infer_time.txt"].endswith(b"after workspace(ms): 0.0\n")


def test_only_its_own_earlier_outputs_are_replaced():
    infer(PAIR + PAIR.replace("s ", "old "))
    Path("out/notes.txt").write_text("mine")
    Path("out/weights.0.bin").write_text("mine")
    Path("out/old.1.bin").write_text("edited")
    with pytest.warns(UserWarning, match="still holds 2 file"):
        infer(PAIR, "--res_save_type=npy")
    kept = {"notes.txt", "weights.0.bin", "old.1.bin"}
    assert set(contents()) == {"s.0.npy", "s.1.npy", "infer_time.txt"} | kept


def test_other_files_and_inputs_are_never_overwritten():
    Path("out").mkdir()
    Path("out/s.0.bin").write_text("mine")
    assert "not the result of an earlier run" in infer(PAIR, status=1).stderr
    Path("out/infer_time.txt").write_text("as pyacl_infer.py leaves it")
    infer(PAIR)
    chained = "t out/s.0.bin (3,2)\nt out/s.1.bin (3,2)\n"
    assert "this run's inputs" in infer(chained.replace("t out", "s out"), status=1).stderr
    Path("out/t.0.bin").symlink_to("../a.bin")
    infer(chained, status=1)
    Path("out/t.0.bin").unlink()
    infer(chained)
    assert contents()["s.0.bin"] == (A + B).tobytes() and Path("a.bin").read_bytes() == A.tobytes()


def test_a_run_that_fails_leaves_the_last_results():
    infer(PAIR)
    before = contents()
    A[:2].tofile("c.bin")
    failed = infer("t a.bin (3,2)\nt a.bin (3,2)\nu a.bin (3,2)\nu c.bin (2,2)", status=1)
    assert re.search("line 3: .*broadcast", failed.stderr) and contents() == before


def test_a_mutated_info_file_is_read_soundly_or_refused():
    rng = random.Random(0)
    pieces = [*'()[],x-"#/ \t\r\n\0\ufeff\x85\u0663', "-1", "9" * 30, "torch.Size(["]
    read = 0
    for _ in range(5000):
        text = PAIR
        for _ in range(rng.randint(1, 4)):
            at = rng.randrange(len(text))
            text = text[:at] + rng.choice(pieces) + text[at + rng.randint(0, 2) :]
        try:
            entries = parse_info(text, "info", lambda path: path.endswith(".bin"))
        except InvalidInput as error:
            assert re.match(r"info(, line \d+:| lists no sample)", str(error))
            continue
        read += 1
        for entry in entries:
            assert entry.key and not {"/", "\0"} & set(entry.key)
            assert min(entry.shape or (0,)) >= -1
    assert 100 < read < 4900
