"""What `export` stores of a model whose configuration names its task and labels."""

import numpy as np
import pytest
import torch
from torch import nn

import edgert
from edgert.toolkit.exporting.configurations import configured_head
from edgert.toolkit.exporting.published import by_image_processor
from edgert.toolkit.exporting.zoo import load_model
from toolkit_models import listing, picture

NAMES = {0: "cat", 1: "犬", 2: "bird"}
RECIPE = "width=8 height=8 scale=1/255"


@pytest.fixture
def transformers(torchvision):
    import transformers

    return transformers


def resnet(transformers, **settings):
    sizes = {"embedding_size": 4, "hidden_sizes": [4], "depths": [1], "layer_type": "basic"}
    config = transformers.ResNetConfig(**sizes, **{"id2label": NAMES} | settings)
    return transformers.ResNetForImageClassification(config).eval()


def exported(command, folder, module, processor, *words):
    module.save_pretrained(folder / "hf")
    processor.save_pretrained(folder / "hf")
    command("export", f"hf:{folder / 'hf'}", "-o", folder / "m.onnx", "--opset", 17, *words)
    return edgert.Pipeline(folder / "m.onnx")


@pytest.mark.parametrize("problem", [None, "multi_label_classification"])
def test_a_classifier_runs_with_no_flag(transformers, command, tmp_path, problem):
    module, image = resnet(transformers, problem_type=problem), picture(0).resize((90, 50))
    processor = transformers.ConvNextImageProcessor(size={"shortest_edge": 32})
    found = exported(command, tmp_path, module, processor)(image)
    logits = module(**processor(image, return_tensors="pt")).logits[0].detach()
    scores = logits.sigmoid() if problem else logits.softmax(0)
    assert dict(zip(found.labels, found.scores, strict=True)) == pytest.approx(
        dict(zip(NAMES.values(), scores.tolist(), strict=True)), abs=1e-3
    )


def test_a_segmenter_runs_with_no_flag(transformers, command, tmp_path):
    config = transformers.SegformerConfig(
        num_encoder_blocks=1,
        depths=[1],
        hidden_sizes=[8],
        decoder_hidden_size=8,
        initializer_range=0.5,
        id2label=NAMES,
    )
    module, image = transformers.SegformerForSemanticSegmentation(config).eval(), picture(0, 64)
    processor = transformers.SegformerImageProcessor(size={"height": 64, "width": 64})
    # Random weights favour one class everywhere, unless each starts level.
    level = module(**processor(image, return_tensors="pt")).logits.mean((0, 2, 3))
    module.decode_head.classifier.bias.data -= level.detach()
    pipeline = exported(command, tmp_path, module, processor)
    outputs = module(**processor(image, return_tensors="pt"))
    (expected,) = processor.post_process_semantic_segmentation(outputs, [(64, 64)])
    assert len(expected.unique()) > 1 and pipeline.labels == list(NAMES.values())
    assert np.mean(np.asarray(pipeline(image)) == expected.numpy()) > 0.99


def test_a_detector_runs_with_no_flag_at_the_size_that_is_asked(transformers, command, tmp_path):
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_attention_heads": 2}
    config = transformers.YolosConfig(
        image_size=[32, 48], num_hidden_layers=1, num_detection_tokens=9, id2label=NAMES, **sizes
    )
    module, image = transformers.YolosForObjectDetection(config).eval(), picture(0).resize((96, 64))
    processor = transformers.DetrImageProcessor(size={"shortest_edge": 32, "longest_edge": 99})
    words = ("--shape", "1,3,32,48", "--head", "min_score=0.01")
    found = exported(command, tmp_path, module, processor, *words)(image)
    outputs = module(processor(image, return_tensors="pt")["pixel_values"])
    (expected,) = processor.post_process_object_detection(outputs, 0.01, [(64, 96)])
    assert len(found) == 9
    assert sorted(found.labels) == sorted(NAMES[n] for n in expected["labels"].tolist())
    np.testing.assert_allclose(
        np.sort(found.boxes, 0), np.sort(expected["boxes"].detach(), 0), atol=0.1
    )


def test_rt_detr_has_independent_scores_and_no_mean(transformers):
    with torch.device("meta"):
        module = transformers.RTDetrForObjectDetection(transformers.RTDetrConfig(id2label=NAMES))
    configured = configured_head(module, {"logits": (1, 300, 3), "pred_boxes": (1, 300, 4)})
    assert configured.head == "boxes format=detr activation=sigmoid"
    processor = transformers.RTDetrImageProcessor(size={"height": 48, "width": 64})
    expected = edgert.Preprocess(64, 48, resize="pillow-bilinear", scale=1 / 255)
    assert by_image_processor(processor).recipe == expected


def test_labels_that_say_nothing_or_are_out_of_date_are_not_stored(transformers, tmp_path):
    placeholders = resnet(transformers, id2label={0: "LABEL_0", 1: "LABEL_1"})
    assert configured_head(placeholders, {}).labels == []
    assert configured_head(resnet(transformers, problem_type="regression"), {}).head == "raw"
    module = resnet(transformers)
    module.save_pretrained(tmp_path / "hf")
    assert (
        configured_head(load_model(f"hf:{tmp_path / 'hf'}", num_classes=3).module, {}).labels == []
    )
    module.classifier[1] = nn.Linear(4, 5)
    settings = {"preprocess": "width=32 height=32", "opset": 17}
    report = edgert.export(module, None, tmp_path / "m.onnx", **settings)
    assert report.labels == () and "3 names, but the model has 5" in report.notes[0]
    report = edgert.export(module, None, tmp_path / "m.onnx", labels=list("abcde"), **settings)
    assert (report.head, report.labels) == ("topk activation=softmax", tuple("abcde"))


def test_published_weights_bring_their_labels(torchvision, monkeypatch):
    import timm

    # The weights themselves are not needed, so they are not downloaded.
    module = timm.create_model("test_resnet")
    monkeypatch.setattr(timm, "create_model", lambda *_, **__: module)
    monkeypatch.setattr(torchvision.models, "get_model", lambda *_, **__: module)
    for name in ("resnet50", "timm:test_resnet"):
        head = load_model(name).published.head
        assert head.head == "topk activation=softmax" and head.labels[1].startswith("goldfish")
        assert load_model(name, random_weights=True).published.head.labels == []
    segmenter = load_model("lraspp_mobilenet_v3_large").published
    assert segmenter.head.labels[15] == "person" and segmenter.recipe_for((1, 3, 9, 7)).width == 7
    module.pretrained_cfg["label_names"] = ["a", "b"]
    assert load_model("timm:test_resnet").published.head.labels == []
    assert configured_head(module, {}).labels == ["a", "b"]


def test_a_plain_module_gets_what_is_given_and_what_its_graph_shows(tmp_path):
    logits, path = nn.Sequential(nn.Flatten(), nn.Linear(192, 3)), tmp_path / "m.onnx"
    settings = {"preprocess": RECIPE, "opset": 17}
    with pytest.raises(edgert.InvalidInput, match="2 names"):
        edgert.export(logits, None, path, labels=["a", "b"], **settings)
    assert listing(tmp_path) == []
    edgert.export(logits, None, path, **settings)
    assert edgert.Session(path).metadata["edgert.format"] == "1"
    assert (
        edgert.export(logits, None, path, labels=NAMES, **settings).head
        == "topk activation=softmax"
    )
    scores = nn.Sequential(logits, nn.Sigmoid())
    assert edgert.export(scores, None, path, **settings).head == "topk activation=none"
