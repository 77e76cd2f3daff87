import argparse
import collections
import json
from pathlib import Path

import numpy as np
import pytest
import safetensors.torch
import torch
from torch import nn

import edgert
from edgert.toolkit.exporting.zoo import load_model
from toolkit_models import conv_bn_relu, normal, picture, with_statistics

FACTORY = ("toolkit_models:conv_bn_relu", "--shape", "1,3,16,16", "--opset", 17)


def prefixed(weights):
    return {f"module.{name}": tensor for name, tensor in weights.items()}


def as_lightning_saves(weights):
    return {f"net.{name}": t for name, t in weights.items()} | {"criterion.weight": torch.ones(10)}


def clutter():
    return {
        "args": argparse.Namespace(rate=0.1, folder=Path("runs")),
        "best": np.float64(0.9),
        "confusion": np.eye(2),
        "history": collections.defaultdict(list, loss=[1.0]),
        "recent": collections.deque([1.0]),
        "optimizer": {"state": {0: {"exp_avg": torch.ones(2, 2)}}},
    }


@pytest.mark.parametrize(
    "save",
    [
        torch.save,
        safetensors.torch.save_file,
        lambda weights, path: torch.save({"state_dict": weights, "epoch": 3}, path),
        lambda weights, path: torch.save({"model": prefixed(weights), "optimizer": {}}, path),
        lambda weights, path: torch.save({"net": weights, **clutter()}, path),
        lambda weights, path: torch.save({"state_dict": as_lightning_saves(weights)}, path),
        lambda weights, path: torch.save(prefixed(weights) | {"n_averaged": torch.tensor(3)}, path),
    ],
    ids=["bare", "safetensors", "nested", "prefixed", "cluttered", "lightning", "averaged"],
)
def test_loads_checkpoints_as_people_save_them(tmp_path, command, save):
    module, path = with_statistics(conv_bn_relu(), 16), tmp_path / "m.onnx"
    save(module.state_dict(), tmp_path / "weights.bin")
    result = command(
        "export", *FACTORY, "--checkpoint", tmp_path / "weights.bin", "-o", path, "--json"
    )
    assert json.loads(result.stdout)["max_error"] < 1e-5
    sample = normal(1, 3, 16, 16)
    expected = module(torch.from_numpy(sample)).detach()
    np.testing.assert_allclose(edgert.Session(path).run(sample)["output"], expected, atol=1e-5)


class Touches:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


@pytest.mark.parametrize(
    ("saved", "message"),
    [
        (lambda folder: {"model": Touches(folder / "ran")}, "could run code"),
        (lambda _: {"epoch": 3}, "holds no state dict"),
        (lambda _: nn.Linear(2, 2).state_dict(), "weights are missing"),
        (lambda _: conv_bn_relu().state_dict() | {"9.bias": torch.zeros(2)}, "--num-classes"),
        (lambda _: conv_bn_relu().state_dict() | {"fc.weight": torch.eye(2)}, "not in the model"),
        (lambda _: {"model": conv_bn_relu()}, "could run code"),
        (
            lambda _: {"model": conv_bn_relu().state_dict(), "ema": [torch.eye(2)]},
            "--weights model",
        ),
    ],
)
def test_refuses_checkpoints_that_do_not_fit(tmp_path, command, saved, message):
    torch.save(saved(tmp_path), tmp_path / "c.pt")
    words = ("--checkpoint", tmp_path / "c.pt", "-o", tmp_path / "m.onnx")
    assert message in command("export", *FACTORY, *words, status=1).stderr
    assert [file.name for file in tmp_path.iterdir()] == ["c.pt"]


@pytest.mark.parametrize("is_nested", [True, False])
def test_of_plain_and_averaged_weights_the_user_picks(tmp_path, is_nested):
    sets = {
        "model": conv_bn_relu().state_dict(),
        "model_ema": prefixed(conv_bn_relu().state_dict()),
    }
    flat = {f"{key}.{name}": t for key, weights in sets.items() for name, t in weights.items()}
    torch.save(sets if is_nested else {"state_dict": flat}, file := tmp_path / "c.pt")
    top = "" if is_nested else "state_dict."
    with pytest.raises(edgert.InvalidInput, match=f"--weights {top}model or --weights {top}model_"):
        load_model(FACTORY[0], checkpoint=file)
    for key, weights in sets.items():
        module = load_model(FACTORY[0], checkpoint=file, weights=top + key).module
        assert torch.equal(module[0].weight, next(iter(weights.values())))
    with pytest.raises(edgert.InvalidInput, match="no weights under 'best'"):
        load_model(FACTORY[0], checkpoint=file, weights="best")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["no_such_module:build"], "No module named 'no_such_module'"),
        (["toolkit_models:absent"], "no function or class 'absent'"),
        (["os:getcwd"], "gave str"),
        (["toolkit_models:conv_bn_relu"], "size is unknown"),
        ([*FACTORY, "--checkpoint", __file__], "not a PyTorch or safetensors file"),
        ([*FACTORY, "--checkpoint", "absent.pt"], "does not exist"),
    ],
)
def test_bad_requests_are_short_messages(tmp_path, command, words, message):
    assert message in command("export", *words, "-o", tmp_path / "m.onnx", status=1).stderr


def test_a_factory_in_a_file_may_print(tmp_path, command):
    (tmp_path / "net.py").write_text(
        "import torch\nprint('hi')\nbuild = lambda: torch.nn.Linear(4, 2)"
    )
    words = ("--shape", "x=1,4", "--opset", 13, "-o", tmp_path / "m.onnx", "--json")
    report = json.loads(command("export", f"{tmp_path}/net.py:build", *words).stdout)
    assert report["inputs"] == {"x": [1, 4]}


def test_a_hugging_face_model_brings_its_recipe(tmp_path, command, torchvision):
    import transformers

    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_attention_heads": 2}
    config = transformers.ViTConfig(image_size=32, num_hidden_layers=1, **sizes)
    module, folder = transformers.ViTForImageClassification(config).eval(), tmp_path / "vit"
    processor = transformers.ViTImageProcessor(size=32, image_mean=[0.4, 0.5, 0.6])
    module.save_pretrained(folder)
    processor.save_pretrained(folder)
    command("export", f"hf:{folder}", "-o", tmp_path / "m.onnx", "--opset", 17, "--usage-page")
    model, inputs = edgert.Model(tmp_path / "m.onnx"), processor(picture(0), return_tensors="pt")
    np.testing.assert_allclose(model.preprocess(picture(0)), inputs["pixel_values"], atol=0.02)
    expected = module(**inputs).logits.detach()
    np.testing.assert_allclose(model(picture(0))["logits"], expected, atol=1e-2)
    assert all(bytes(tmp_path) not in (tmp_path / n).read_bytes() for n in ("m.onnx", "m.md"))


def test_published_recipes_match_the_libraries_own(torchvision, monkeypatch):
    import timm

    # The weights themselves are not needed, so they are not downloaded.
    module = timm.create_model("resnet18.a1_in1k")
    monkeypatch.setattr(timm, "create_model", lambda *_, **__: module)
    monkeypatch.setattr(torchvision.models, "get_model", lambda *_, **__: module)
    image = picture(0).resize((400, 300))
    for name, transform in {
        "resnet50": torchvision.models.ResNet50_Weights.DEFAULT.transforms(),
        "timm:resnet18": timm.data.create_transform(**timm.data.resolve_model_data_config(module)),
    }.items():
        np.testing.assert_allclose(
            load_model(name).published.recipe(image)[0], transform(image), atol=0.02
        )


@pytest.mark.parametrize("name", ["shufflenet_v2_x2_0", "resnet50"])
def test_replaces_a_linear_head(torchvision, name):
    module = load_model(f"torchvision:{name}", num_classes=2, random_weights=True).module
    assert module.eval()(torch.zeros(1, 3, 32, 32)).shape == (1, 2)


@pytest.mark.parametrize(
    ("name", "side", "opset"),
    [
        ("torchvision:shufflenet_v2_x1_0", 256, 13),
        ("torchvision:squeezenet1_1", 256, 13),
        ("timm:mobilevit_xxs", 64, 17),
    ],
)
def test_export_quantize_and_run(tmp_path, command, torchvision, pictures, name, side, opset):
    import timm

    library, _, model = name.partition(":")
    build = torchvision.models.get_model if library == "torchvision" else timm.create_model
    module = with_statistics(build(model, num_classes=2), side)
    torch.save(module.state_dict(), tmp_path / "c.pt")
    exported, quantized = tmp_path / "m.onnx", tmp_path / "int8.onnx"
    recipe = f"width={side} height={side} scale=1/255 mean=0.5 std=0.25"
    command(
        *("export", name, "--num-classes", 2, "--checkpoint", tmp_path / "c.pt"),
        *("--opset", opset, "--preprocess", recipe, "-o", exported),
    )
    loaded = edgert.Model(exported)
    expected = module(torch.from_numpy(loaded.preprocess(picture(0)))).detach()
    np.testing.assert_allclose(loaded(picture(0))["output"], expected, atol=1e-4)

    lenient = "--min-sqnr", 3  # Random weights lose too much, and layers would be left in float.
    result = command(
        "quantize", exported, "-o", quantized, "--calibration", pictures, *lenient, "--json"
    )
    report = json.loads(result.stdout)
    assert report["kernels"]["integer"] == report["kernels"]["total"] > 20
    assert report["mode"] == ("static+dynamic" if "vit" in name else "static")
    assert report["size_ratio"] > 2.5
    lines = command("run", quantized, pictures, "--jsonl", "-").stdout.splitlines()
    assert len(lines) == 30 and all("error" not in json.loads(line) for line in lines)
