import re
import subprocess
import sys

import numpy as np
import onnx
import pytest
import torch
import transformers
from tokenizers import Tokenizer, models, pre_tokenizers
from torch import nn

import edgert
from edgert.toolkit.graph import onnx_files
from toolkit_models import RECIPE, conv_bn_relu, listing, picture, with_statistics


def test_import_loads_no_heavy_package():
    code = (
        "import sys, edgert.cli; print(*{'torch', 'onnx', 'av', 'onnxruntime'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""


def test_a_missing_extra_is_named():
    code = "import sys; sys.modules['torch'] = None; import edgert; edgert.export"
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "MissingExtra: this needs edgert's `torch` extra" in result.stderr


@pytest.mark.parametrize(("opset", "ir_version"), [(13, 7), (17, 8), (18, 8)])
def test_writes_the_opset_asked_for_as_one_clean_file(tmp_path, opset, ir_version):
    module = with_statistics(conv_bn_relu(), 32)
    path = tmp_path / "new" / "folder" / "m.onnx"
    report = edgert.export(module, None, path, preprocess=RECIPE, opset=opset, dynamic_batch=True)
    model = onnx.load(path)
    assert ([each.version for each in model.opset_import], model.ir_version) == (
        [opset],
        ir_version,
    )
    assert listing(tmp_path) == ["new", "new/folder", "new/folder/m.onnx"]
    assert b".py" not in path.read_bytes()
    assert report.checked_shapes == [(1, 3, 32, 32), (3, 3, 32, 32)]
    assert report.notes == []

    loaded = edgert.Model(path)
    assert [(info.name, info.shape) for info in (loaded.input, *loaded.session.outputs)] == [
        ("input", ("batch", 3, 32, 32)),
        ("output", ("batch", 10)),
    ]
    frames = [picture(seed) for seed in range(5)]
    expected = module(torch.from_numpy(loaded.preprocess(frames))).detach()
    np.testing.assert_allclose(loaded(frames)["output"], expected, atol=1e-5)


@pytest.mark.parametrize("opset", [17, 18])
def test_leaves_the_module_as_it_was(tmp_path, opset):
    module = conv_bn_relu().train()
    module[1].eval()
    before = {name: tensor.clone() for name, tensor in module.state_dict().items()}
    edgert.export(module, torch.randn(2, 3, 8, 8), tmp_path / "m.onnx", opset=opset, ir_version=9)
    assert module.training and module[5].training and not module[1].training
    assert all(torch.equal(before[name], tensor) for name, tensor in module.state_dict().items())
    assert onnx.load(tmp_path / "m.onnx").ir_version == 9


class TwoWays(nn.Module):
    def forward(self, left, right, gain=1.0):
        return {"total": gain * (left + right), "gap": left - right}


@pytest.mark.parametrize("opset", [17, 18])
def test_takes_tuples_and_dictionaries(tmp_path, opset):
    same, path = torch.ones(1, 4), tmp_path / "m.onnx"
    edgert.export(TwoWays(), {"right": same, "gain": 2.0, "left": same}, path, opset=opset)
    outputs = edgert.Session(path).run({"left": 5 * same.numpy(), "right": same.numpy()})
    assert {name: value[0, 0] for name, value in outputs.items()} == {"total": 12, "gap": 4}
    report = edgert.export(TwoWays(), (same, same), path, opset=opset, output_names=["a", "b"])
    assert [*report.inputs, *(each.name for each in report.outputs)] == [
        "input_0",
        "input_1",
        "a",
        "b",
    ]


class Branching(nn.Module):
    def forward(self, x):
        return x * 2 if x.sum() > 0 else x - 1


class FixedBatch(nn.Module):
    def forward(self, x):
        return x.view(1, 4) * 2


@pytest.mark.parametrize(
    ("module", "options", "message"),
    [
        (Branching(), {"opset": 17}, "differs from PyTorch's"),
        (Branching(), {}, "PyTorch cannot export the model at opset 18"),
        (FixedBatch(), {"dynamic_batch": True}, r"fails in PyTorch on an input of \(3, 4\)"),
        (nn.Linear(5, 2), {}, "fails in PyTorch"),
        (nn.Linear(4, 2), {"opset": 17, "preprocess": RECIPE}, "does not fit input"),
        (nn.Linear(4, 2), {"opset": 99}, "the opset is 99"),
        (nn.Linear(4, 2), {"ir_version": 5}, "opset 18 needs 8"),
        (nn.Linear(4, 2), {"input_names": ["a", "b"]}, r"1 input\(s\)"),
        (nn.Linear(4, 2), {"input_names": ["output"]}, "distinct names"),
        ("model.pt", {}, "a torch.nn.Module is needed"),
    ],
)
def test_a_failure_changes_nothing(tmp_path, module, options, message):
    path = tmp_path / "m.onnx"
    path.write_text("earlier")
    with pytest.raises(edgert.Error, match=message):
        edgert.export(module, torch.zeros(1, 4), path, usage_page=True, overwrite=True, **options)
    assert (listing(tmp_path), path.read_text()) == (["m.onnx"], "earlier")


def test_an_operator_that_the_opset_lacks_is_named_quietly(tmp_path, capfd):
    module = nn.TransformerEncoderLayer(8, 2, 8)
    with pytest.raises(edgert.ModelError, match=r"scaled_dot_product_attention.*version 14"):
        edgert.export(module, torch.randn(3, 1, 8), tmp_path / "m.onnx", opset=13)
    assert capfd.readouterr() == ("", "")


def test_says_when_the_check_proves_little(tmp_path):
    module = nn.Linear(4, 2)
    module.weight.data *= 1e-7
    report = edgert.export(module, torch.randn(1, 4), tmp_path / "m.onnx", opset=17)
    assert "barely change with the input" in str(report)


def test_a_side_file_appears_only_past_the_limit(tmp_path, monkeypatch):
    module, example, path = nn.Linear(64, 64), torch.randn(1, 64), tmp_path / "m.onnx"
    with monkeypatch.context() as patch:
        patch.setattr(onnx_files, "ONE_FILE_BYTES", 1000)
        report = edgert.export(module, example, path, opset=17)
    assert listing(tmp_path) == ["m.onnx", "m.onnx.data"]
    assert report.bytes == sum(file.stat().st_size for file in tmp_path.iterdir())
    actual = edgert.Session(path).run(example.numpy())["output"]
    np.testing.assert_allclose(actual, module(example).detach(), atol=1e-5)
    edgert.export(module, example, path, opset=17)
    assert listing(tmp_path) == ["m.onnx"]


def run_page(page):
    code = re.search(r"^(`+)python\n(.*?)\n\1$", page.read_text(), re.S | re.M)[2]
    exec(code, {})


def test_the_usage_page_runs_and_keeps_text_as_text(tmp_path, monkeypatch, capsys):
    module = conv_bn_relu()
    module.config = {"note": "```\n<script>", "_source": "/home/someone", "width": 8}
    path = tmp_path / "it's `m`.onnx"
    edgert.export(module, None, path, preprocess=RECIPE, opset=17, usage_page=True)
    page = path.with_suffix(".md").read_text()
    assert '````text\nnote: "```\\n<script>"\nwidth: 8\n````' in page
    assert "`Sequential`" in page and "mean=0.5" in page and "someone" not in page
    monkeypatch.chdir(tmp_path)
    picture(0).save("photo.jpg")
    run_page(path.with_suffix(".md"))
    assert capsys.readouterr().out == "(1, 10)\n"


def gpt2():
    config = transformers.GPT2Config(
        vocab_size=2100, n_positions=64, n_embd=32, n_layer=1, n_head=2
    )
    return transformers.GPT2LMHeadModel(config)


def llama():
    config = transformers.LlamaConfig(
        vocab_size=2100,
        hidden_size=32,
        intermediate_size=64,
        num_hidden_layers=1,
        num_attention_heads=2,
    )
    return transformers.LlamaForCausalLM(config)


def tokenizer_without_padding():
    words = Tokenizer(models.WordLevel({"?": 0, "The": 1, "road": 2, "rain": 3}, unk_token="?"))
    words.pre_tokenizer = pre_tokenizers.Whitespace()
    return transformers.PreTrainedTokenizerFast(tokenizer_object=words)


@pytest.mark.parametrize(
    ("build", "has_tokenizer", "kernels"), [(gpt2, True, (4, 5)), (llama, False, (8, 8))]
)
@pytest.mark.usefixtures("torchvision")  # transformers imports it if it is installed.
def test_language_models(tmp_path, monkeypatch, capsys, build, has_tokenizer, kernels):
    module, path = build().eval(), tmp_path / "lm.onnx"
    tokenizer = tokenizer_without_padding() if has_tokenizer else None
    report = edgert.export(module, tokenizer, path, usage_page=True)
    assert report.inputs == dict.fromkeys(["input_ids", "attention_mask"], ("batch", "sequence"))
    assert tokenizer is None or tokenizer.pad_token is None

    ids, mask = torch.randint(2100, (4, 23)), torch.ones(4, 23, dtype=torch.int64)
    mask[1, :6] = 0
    batch = {"input_ids": ids.numpy(), "attention_mask": mask.numpy()}
    logits = edgert.Session(path).run(batch)["logits"]
    np.testing.assert_allclose(logits[0], module(ids[:1]).logits[0].detach(), atol=1e-5)
    np.testing.assert_allclose(logits[1, 6:], module(ids[1:2, 6:]).logits[0].detach(), atol=1e-5)

    monkeypatch.chdir(tmp_path)
    run_page(tmp_path / "lm.md")
    assert capsys.readouterr().out == "(3, 17, 2100)\n"
    assert "vocab_size: 2100" in (tmp_path / "lm.md").read_text()

    quantized = edgert.quantize(path, tmp_path / "int8.onnx", validation=[batch])
    assert quantized.mode == "dynamic"
    assert (quantized.kernels.integer, quantized.kernels.total) == kernels
    assert quantized.outputs[0].sqnr_db > 25
    assert quantized.size_ratio > 1.5
