import json

import numpy as np
import pytest
from PIL import Image
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

import edgert
from edgert.toolkit.evaluating import precision
from edgert.toolkit.evaluating.categories import Category, meet
from pipeline_models import CORNERS, SIDE, pixels_of, reader
from toolkit_models import carrying, write_model

NAMES = ["cat", "dog", "sea lion"]
IDS = [2, 5, 9]


@pytest.fixture(scope="module")
def boxes(tmp_path_factory):
    """Scenes whose boxes are the truth's with noise, some missed and some false."""
    root, random = tmp_path_factory.mktemp("boxes"), np.random.default_rng(0)
    (root / "images").mkdir(), (root / "labels").mkdir()
    categories = [{"id": n, "name": name} for n, name in zip(IDS, NAMES, strict=True)]
    coco = {"images": [], "annotations": [], "categories": categories}
    for image in range(25):
        found, lines = [], []
        for _ in range(random.integers(5)):
            x, y, w, h, kind = map(int, random.integers([4, 4, 12, 12, 0], [30, 30, 28, 28, 3]))
            if random.random() < 0.8:
                corners = np.add([x, y, x + w, y + h], random.integers(-3, 4, 4))
                found.append((*corners, random.integers(1, 100), kind))
            if random.random() < 0.8:
                entry = {"id": len(coco["annotations"]) + 1, "image_id": image, "iscrowd": 0}
                shape = {"category_id": IDS[kind], "bbox": [x, y, w, h], "area": w * h}
                coco["annotations"].append(entry | shape)
                shares = np.divide([x + w / 2, y + h / 2, w, h], SIDE)
                lines.append(" ".join(map(str, [kind, *shares])))
        Image.fromarray(pixels_of(*found)).save(root / "images" / f"{image}.png")
        coco["images"].append({"id": image, "file_name": f"{image}.png", "width": 64, "height": 64})
        if lines:
            (root / "labels" / f"{image}.txt").write_text("\r\n".join(lines), "utf-8-sig")
    (root / "coco.json").write_text(json.dumps(coco))
    reader(root / "bare.onnx")
    carrying(reader(root / "m.onnx"), head=CORNERS, labels=NAMES)
    return root


def by_pycocotools(root, truth):
    pipeline, results = edgert.Pipeline(root / "m.onnx", head="min_score=0.001"), []
    for image in range(25):
        for one in pipeline(edgert.read_image(root / "images" / f"{image}.png")):
            x1, y1, x2, y2 = one.box
            where = {"image_id": image, "bbox": [x1, y1, x2 - x1, y2 - y1]}
            results.append(where | {"category_id": IDS[one.index], "score": one.score})
    coco = COCO(truth)
    run = COCOeval(coco, coco.loadRes(results), "bbox")
    run.evaluate(), run.accumulate(), run.summarize()
    assert 0.1 < run.stats[0] < run.stats[1] < 0.9
    return pytest.approx({"map": run.stats[0], "map50": run.stats[1]}, abs=1e-9)


def changed(boxes, path, change):
    coco = json.loads((boxes / "coco.json").read_text())
    change(coco)
    path.write_text(json.dumps(coco))
    return path


def test_map_is_pycocotools_own(tmp_path, boxes, monkeypatch):
    monkeypatch.setattr(precision, "_CHUNK", 7)
    expected = by_pycocotools(boxes, boxes / "coco.json")
    for truth in (boxes / "coco.json", boxes / "labels", None):
        assert edgert.evaluate(boxes / "m.onnx", boxes / "images", truth).metrics == expected
    crowded = changed(
        boxes, tmp_path / "c.json", lambda c: [a.update(iscrowd=1) for a in c["annotations"][::4]]
    )
    report = edgert.evaluate(boxes / "m.onnx", boxes / "images", crowded)
    assert report.metrics == by_pycocotools(boxes, crowded) != expected


def test_models_stand_side_by_side(boxes, command):
    words = ("eval", boxes / "m.onnx", boxes / "bare.onnx", "--head", CORNERS)
    words += ("--data", boxes / "images", "--truth", boxes / "coco.json")
    named, bare = json.loads(command(*words, "--json").stdout)["models"]
    assert (named["classes_met"], bare["classes_met"]) == ("by name", "in order")
    assert named["metrics"] == bare["metrics"] and named["time_ms"] > 0
    assert command(*words).stdout.count(f"{named['metrics']['map50']:.4f}") == 2


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda c: c.pop("categories"), "lacks 'categories'"),
        (lambda c: c["annotations"][0].update(bbox=[1, 2, 3]), "no left, top"),
        (lambda c: c["annotations"][0].update(category_id=1), "not listed"),
        (lambda c: c["images"][0].update(width=640), "64x64 when upright"),
        (
            lambda c: [each.update(file_name="x.jpg") for each in c["images"]],
            "none of the pictures",
        ),
        (
            lambda c: (
                c["categories"][0].update(name="dog") or c["categories"][1].update(name="fox")
            ),
            "'fox'.*another order",
        ),
    ],
)
def test_bad_coco_files(tmp_path, boxes, change, message):
    truth = changed(boxes, tmp_path / "bad.json", change)
    with pytest.raises(edgert.InvalidInput, match=message):
        edgert.evaluate(boxes / "m.onnx", boxes / "images", truth)


@pytest.mark.parametrize(
    ("line", "message"),
    [("0 10 10 20 20", "shares"), ("0 .5 .5 .1 .1 .9", "line 1"), ("3 .5 .5 .1 .1", "0 to 2")],
)
def test_bad_yolo_labels(tmp_path, boxes, line, message):
    (tmp_path / "0.txt").write_text(line)
    with pytest.raises(edgert.InvalidInput, match=message):
        edgert.evaluate(boxes / "m.onnx", boxes / "images", tmp_path)


@pytest.mark.parametrize(
    ("classes", "categories", "expected"),
    [
        (["Sea_Lion", "cat", "x"], {1: "cat", 4: "sea lion"}, {0: 4, 1: 1}),
        (["tench, Tinca tinca", "cat"], {0: "cat", 1: "tench"}, {0: 1, 1: 0}),
        (["car", "motorbike"], {1: "car", 2: "motorcycle"}, {0: 1, 1: 2}),
        (["__background__", "head"], {1: "face"}, {1: 1}),
        (["", "", "", ""], {1: "a", 3: "b"}, {1: 1, 3: 3}),
        (["background", "a", "b"], {0: "", 1: ""}, {1: 0, 2: 1}),
        (["", "", ""], {0: "a", 1: "b"}, "3 classes and no labels"),
        (["a", "b"], {0: "a", 1: "b", 2: "c"}, "named 'c'"),
    ],
)
def test_classes_meet_categories(classes, categories, expected):
    listed = [Category(*each) for each in categories.items()]
    if isinstance(expected, dict):
        assert meet(classes, listed).numbers == expected
    else:
        with pytest.raises(edgert.InvalidInput, match=expected):
            meet(classes, listed)


def test_ultrafaces_background_is_left_out(footage):
    report = edgert.evaluate(
        footage / "models" / "ultraface-RFB-320.onnx",
        footage / "cabin",
        footage / "labels" / "cabin_faces.json",
        preprocess="color=rgb mean=127 std=128",
        max_pictures=8,
    )
    assert (report.pictures, report.models[0].classes_met) == (8, "in order")
    assert report.metrics["map50"] > 0.1


@pytest.fixture(scope="module")
def classes(tmp_path_factory):
    """Pixels are the scores, and a picture's own class ranks first, third or last."""
    root = tmp_path_factory.mktemp("classes")
    text = "(float[1,1,1,6] x) => (float[1,6] y) {y = Flatten(x)}"
    write_model(root / "m.onnx", text, "color=gray")
    for index, name in enumerate("abcdef"):
        scores = np.uint8([[10, 20, 30, 40, 50, 60]])
        scores[0, index] = (90, 90, 90, 45, 90, 0)[index]
        (root / "photos" / name).mkdir(parents=True)
        Image.fromarray(scores).save(root / "photos" / name / f"{name}1.png")
    return root


@pytest.mark.parametrize(
    ("header", "row"),
    [
        (None, None),
        ("", "{name}/{name}1.png,{index}"),
        ("", "{name}1.png {index}"),
        ("id,class\n", "{name}1,{name}"),
        ("Test set\n\nauthor;Label;file\n", "me;{index}.0;C:\\photos\\{name}\\{name}1.PNG"),
    ],
)
def test_top1_and_top5(tmp_path, classes, header, row):
    truth = row and tmp_path / "truth.csv"
    if truth:
        rows = (row.format(name=name, index=index) for index, name in enumerate("abcdef"))
        truth.write_text(header + "\n".join(rows), "utf-16")
    report = edgert.evaluate(classes / "m.onnx", classes / "photos", truth)
    assert (report.metrics, report.notes) == ({"top1": 4 / 6, "top5": 5 / 6}, [])


def test_a_table_that_covers_other_pictures(tmp_path, classes):
    truth = tmp_path / "truth.csv"
    truth.write_text("file,label\na/a1.png,0\nelsewhere/b1.png,3\n")
    report = edgert.evaluate(classes / "m.onnx", classes / "photos", truth)
    assert report.pictures == 1 and [note[0] for note in report.notes] == ["5", "1"]
    truth.write_text("a1.png,0\nb1.png,1\nc1.png,n/a")
    with pytest.raises(edgert.InvalidInput, match="one of them is 'n/a'"):
        edgert.evaluate(classes / "m.onnx", classes / "photos", truth)
    truth.write_text("a1.png,Cre\u0300me\nb1.png,crème\nc1.png,c", "utf-8")
    report = edgert.evaluate(
        classes / "m.onnx", classes / "photos", truth, labels=["crème", *"bcdef"]
    )
    assert report.metrics["top1"] == 2 / 3
    truth.write_text("a1.png,6")
    with pytest.raises(edgert.InvalidInput, match="the model's from 0 to 5"):
        edgert.evaluate(classes / "m.onnx", classes / "photos", truth)


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        ([0, 0, 0, 0, 0, 1, 1, 255], (4 / 5 + 2 / 3) / 2),
        ([0, 0, 0, 0, 0, 0, 255, 255], (4 / 6 + 2 / 4) / 2),
        ([0, 0, 0, 0, 2, 2, 2, 2], "class 2, but"),
        ([0, 1], "is 2x8, but its picture is 8x8"),
    ],
)
def test_miou(tmp_path, row, expected):
    text = "(float[1,1,8,8] x) => (float[1,2,8,8] y) {y = Conv(x, w, b)}"
    weights = {"w": np.float32([0, 1]).reshape(2, 1, 1, 1), "b": np.float32([100, 0])}
    model = write_model(tmp_path / "m.onnx", text, "color=gray", **weights)
    folders = tmp_path / "photos", tmp_path / "photos" / "masks"
    folders[1].mkdir(parents=True)
    Image.fromarray(np.uint8([[0] * 4 + [200] * 4] * 8)).save(folders[0] / "a.bmp")
    mask = Image.fromarray(np.uint8([row] * 8))
    mask.putpalette(bytes(range(256))[::-1] * 3)
    mask.save(folders[1] / "a.png")
    if isinstance(expected, str):
        with pytest.raises(edgert.InvalidInput, match=expected):
            edgert.evaluate(model, *folders, head="mask")
    else:
        assert edgert.evaluate(model, *folders, head="mask").metrics == {
            "miou": pytest.approx(expected)
        }
