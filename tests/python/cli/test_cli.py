import fcntl
import json
import os
import pty
import resource
import struct
import subprocess
import termios

import numpy as np
import pytest
from PIL import Image

import edgert
import tiny_models
from processes import edgert_command, run_edgert, run_python
from references import noise

NAMES = [f"näme {i}" for i in range(10)]


@pytest.fixture
def work(tmp_path, monkeypatch):
    """A working folder with a classifier, its labels and three photos."""
    monkeypatch.chdir(tmp_path)
    tiny_models.classifier(tmp_path / "m.onnx", batch="batch")
    (tmp_path / "labels.txt").write_text("\n".join(NAMES), encoding="utf-8")
    (tmp_path / "photos").mkdir()
    for i in range(3):
        Image.fromarray(noise(np.random.default_rng(i), 100, 200, 3)).save(f"photos/{i}.png")
    return tmp_path


def lines(text):
    return [json.loads(line) for line in text.splitlines()]


def test_run_topk(work):
    report = json.loads(
        run_edgert(
            "run",
            "m.onnx",
            "photos",
            "--labels",
            "labels.txt",
            "-k",
            2,
            "--jsonl",
            "a/b.jsonl",
            "--json",
        ).stdout
    )
    assert (report["head"], report["processed"]) == ("topk", 3)
    for i, record in enumerate(lines((work / "a/b.jsonl").read_text())):
        logits = edgert.Model("m.onnx")(edgert.read_image(f"photos/{i}.png"))["logits"][0]
        assert (record["index"], record["file"]) == (i, f"photos/{i}.png")
        assert [(e["class"], e["label"]) for e in record["topk"]] == [
            (c, NAMES[c]) for c in np.argsort(-logits)[:2]
        ]
    assert (
        NAMES[logits.argmax()]
        in run_edgert("run", "m.onnx", "photos/2.png", "--labels", "labels.txt").stdout
    )


def test_run_boxes(work):
    table = np.zeros((1, 14, 30), np.float32)
    table[0, :4, 0], table[0, 7, 0] = (16, 32, 16, 16), 0.75
    tiny_models.constant("yolo.onnx", table)
    done = run_edgert(
        "run",
        "yolo.onnx",
        "photos/0.png",
        "--head",
        "boxes",
        "--labels",
        "labels.txt",
        "--jsonl",
        "-",
    )
    assert lines(done.stdout)[0]["boxes"] == [
        {"class": 3, "label": NAMES[3], "score": 0.75, "box": [25, 25, 75, 75]}
    ]


def test_run_mask(work):
    scores = np.zeros((1, 2, 8, 8), np.float32)
    scores[0, 0, :, :6] = scores[0, 1, :, 6:] = 1
    tiny_models.constant("seg.onnx", scores)
    (record,) = lines(
        run_edgert(
            "run", "seg.onnx", "photos/0.png", "--head", "mask", "-o", "out", "--jsonl", "-"
        ).stdout
    )
    assert record["classes"] == [{"class": 0, "share": 0.75}, {"class": 1, "share": 0.25}]
    assert np.asarray(Image.open(record["mask"])).tolist() == [[0] * 150 + [1] * 50] * 100


def test_run_raw_keeps_a_tensors_name_inside_the_folder(work):
    tiny_models.constant("odd.onnx", np.arange(6).reshape(1, 2, 3), name="../../x/y:0")
    run_edgert("run", "odd.onnx", "photos", "-o", "out")
    saved = sorted((work / "out").iterdir())
    assert [path.name for path in saved] == [f"00000{i}.0._x_y_0.npy" for i in range(3)]
    assert np.load(saved[0]).tolist() == [[[0, 1, 2], [3, 4, 5]]]


def test_bench(work):
    report = json.loads(run_edgert("bench", "m.onnx", "--json").stdout)
    assert (report["warmup"], report["runs"]) == (10, 100)
    assert 0 < report["p50_ms"] <= report["p95_ms"] <= report["p99_ms"]
    assert report["fps"] == pytest.approx(1000 / report["mean_ms"])
    staged = json.loads(run_edgert("bench", "m.onnx", "photos", "--json").stdout)
    assert staged["runs"] == 3 and {"decode", "preprocess", "inference"} <= set(staged["stages"])
    tiny_models.sum_and_product("free.onnx", ("n", "m"))
    assert "--shape a=" in run_edgert("bench", "free.onnx", status=1).stderr
    assert "p99_ms" in run_edgert("bench", "free.onnx", "--shape", "4x5", "--shape", "b=4,5").stdout


def test_inspect_gives_mean_and_std_in_both_units(work):
    stored = {"edgert.session.session.x64quantprecision": "1"}
    tiny_models.identity("a.onnx", recipe="color=bgr scale=1/256 mean=0.5", metadata=stored)
    report = json.loads(run_edgert("inspect", "a.onnx", "--json").stdout)
    assert report["inputs"] == [{"name": "input", "dtype": "float32", "shape": [1, 3, 8, 12]}]
    assert report["session_options"] == {"session.x64quantprecision": "1"}
    assert report["recipes"]["input"]["0-255"] == {"mean": [128] * 3, "std": [256] * 3}
    assert report["recipes"]["input"]["0-1"]["mean"] == pytest.approx([128 / 255] * 3)
    assert "0-255: mean 128, 128, 128; std 256" in run_edgert("inspect", "a.onnx").stdout


def test_devices_shows_the_instruction_set_in_use(monkeypatch):
    monkeypatch.setenv("EDGERT_ISA", "scalar")
    report = json.loads(run_edgert("devices", "--json").stdout)
    assert report["isa"] == "scalar" and report["devices"][0]["available"]
    monkeypatch.setenv("EDGERT_ISA", "neon" if "neon" not in edgert.supported_isas() else "avx2")
    assert "EDGERT_ISA: this machine cannot run" in run_edgert("devices", status=1).stderr


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("run absent.onnx photos", 1, "absent.onnx does not exist"),
        ("run m.onnx absent.mp4", 1, "absent.mp4 does not exist"),
        ("run labels.txt photos", 1, "not an ONNX model"),
        ("run m.onnx photos --preprocess std=0", 1, "std is 0"),
        ("run m.onnx photos --head mask", 1, "(1, classes, height, width)"),
        ("run m.onnx photos --labels m.onnx", 1, "not text"),
        ("run m.onnx photos --device cuda", 1, "'cuda' is not available"),
        ("run m.onnx photos --head nothing", 2, "--head"),
        ("dms photos --models photos", 1, "edgert models fetch"),
    ],
)
def test_a_failure_is_a_short_message_and_spares_earlier_output(work, arguments, status, message):
    (work / "kept.jsonl").write_text("earlier\n")
    done = run_edgert(*arguments.split(), "--jsonl", "kept.jsonl", "--overwrite", status=status)
    assert message in done.stderr and done.stdout == ""
    assert (work / "kept.jsonl").read_text() == "earlier\n"


def test_an_input_is_never_overwritten(work):
    before = (work / "m.onnx").read_bytes()
    assert (
        "already an input"
        in run_edgert("run", "m.onnx", "photos", "--jsonl", "./m.onnx", status=1).stderr
    )
    assert (work / "m.onnx").read_bytes() == before


def test_a_photo_is_never_overwritten_by_a_log(work):
    before = (work / "photos/2.png").read_bytes()
    assert (
        "already an input"
        in run_edgert("run", "m.onnx", "photos", "--jsonl", "photos/2.png", status=1).stderr
    )
    assert (work / "photos/2.png").read_bytes() == before


def test_an_output_that_is_nan_fails_its_own_frame_only(work):
    nodes = [("GlobalAveragePool", ["input"], ["mean"]), ("Div", ["mean", "mean"], ["scores"])]
    ends = [tiny_models.tensor("input", (1, 3, 8, 8))], [tiny_models.tensor("scores", (1, 3, 1, 1))]
    tiny_models.build("ratio.onnx", nodes, *ends, recipe="color=rgb")
    Image.new("RGB", (8, 8)).save("photos/1.png")
    done = run_edgert("run", "ratio.onnx", "photos", "--jsonl", "-", status=1)
    assert ["error" in record for record in lines(done.stdout)] == [False, True, False]
    assert "frame 1 failed" in done.stderr


@pytest.mark.parametrize("value", [np.int64([[7]]), np.zeros((100, 6), np.float32)])
def test_only_class_scores_default_to_topk(work, value):
    tiny_models.constant("other.onnx", value)
    assert json.loads(run_edgert("run", "other.onnx", "photos", "--json").stdout)["head"] == "raw"


def test_names_that_the_terminal_cannot_show_are_escaped(work, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    assert r"n\xe4me" in run_edgert("run", "m.onnx", "photos", "--labels", "labels.txt").stdout


@pytest.mark.parametrize("numbers", [range(1, 10), (1, 2, 4, 7)])
def test_numbered_labels_in_another_encoding_name_their_classes(work, numbers):
    (work / "labels.txt").write_text("\n".join(f"{n} 类{n}" for n in numbers), encoding="gbk")
    flags = "--labels", "labels.txt", "--encoding", "gbk", "-k", 10, "--jsonl", "-"
    (record,) = lines(run_edgert("run", "m.onnx", "photos/0.png", *flags).stdout)
    assert {each["class"]: each["label"] for each in record["topk"]} == {
        n: f"类{n}" if n in numbers else f"class {n}" for n in range(10)
    }


@pytest.mark.parametrize("last", [8, 10])
def test_labels_whose_numbers_are_not_the_models_are_refused(work, last):
    (work / "labels.txt").write_text("\n".join(f"{n}: name{n}" for n in range(1, last + 1)))
    done = run_edgert("run", "m.onnx", "photos", "--labels", "labels.txt", status=1)
    assert f"up to {last}, but the model's classes are 0 to 9" in done.stderr


def test_labels_that_do_not_count_the_classes_are_refused(work):
    (work / "labels.txt").write_text("\n".join(["background", *NAMES]), encoding="utf-8")
    assert (
        "11 names, but the model has 10"
        in run_edgert("run", "m.onnx", "photos", "--labels", "labels.txt", status=1).stderr
    )


def test_a_bad_image_fails_the_run_but_not_the_other_frames(work):
    (work / "photos/1.png").write_bytes(b"no image")
    done = run_edgert("run", "m.onnx", "photos", "--jsonl", "-", status=1)
    assert [record["file"] for record in lines(done.stdout)] == ["photos/0.png", "photos/2.png"]
    assert "photos/1.png" in done.stderr


def test_json_lines_stay_whole_when_the_disk_fills(work):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (400, 400))

    run_edgert("run", "m.onnx", "photos", "--jsonl", "a.jsonl", status=1, preexec_fn=limit)
    assert len(lines((work / "a.jsonl").read_text())) == 1


def test_a_progress_bar_shows_on_a_terminal_only(work):
    assert run_edgert("run", "m.onnx", "photos").stderr == ""
    reader, terminal = pty.openpty()
    fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("4H", 24, 80, 0, 0))
    subprocess.run(
        edgert_command("run", "m.onnx", "photos"),
        stderr=terminal,
        stdout=subprocess.DEVNULL,
        check=True,
    )
    assert b"0/3" in os.read(reader, 4096)
    os.close(reader)
    os.close(terminal)


def test_run_passes_on_device_to_the_model(work):
    assert "on_device" in run_edgert("run", "m.onnx", "photos", "--on-device", status=1).stderr


def test_a_command_loads_no_other(work):
    script = """
        import sys
        from edgert.cli import commands
        commands(["inspect", "m.onnx"], standalone_mode=False)
        print([name for name in commands.commands if f"edgert.cli.{name}" in sys.modules])
    """
    assert run_python(script).stdout.splitlines()[-1] == "['inspect']"


def test_a_misspelt_command_is_matched_against_those_not_loaded():
    assert "'quantize'" in run_edgert("quantise", status=2).stderr


@pytest.mark.parametrize(
    ("words", "shown"),
    [
        ("--help", "Quantize an ONNX model"),
        ("inspect m.onnx", "logits"),
        ("bench m.onnx --runs 1", "p99_ms"),
        ("bench m.onnx photos", "preprocess"),
    ],
)
def test_these_need_no_extra_but_the_runtime(work, words, shown):
    script = """
        import sys
        sys.modules.update(dict.fromkeys(["onnx", "onnx_ir", "onnxscript", "torch", "av", "ray"]))
        from edgert.cli import main
        main()
    """
    assert shown in run_python(script, *words.split()).stdout
