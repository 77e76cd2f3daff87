"""Published detectors through `compare` and a default `quantize`, at full size."""

import pytest

import answers
import edgert


def test_every_blinded_ultraface_fails(tmp_path, footage, monkeypatch):
    monkeypatch.setattr("edgert.toolkit.measuring.pairing.time_pair", lambda *_: None)
    blind, _, with_head, without = answers.blind_in_turn(footage, tmp_path).T
    assert blind.sum() > 15 and not (with_head | without)[blind].any()


@pytest.mark.timeout(1200)
def test_yolox_is_repaired(tmp_path, footage):
    source, result = answers.attached("yolox_nano", footage, tmp_path), tmp_path / "int8.onnx"
    assert (
        edgert.quantize(source, result, calibration=footage / "photos" / "calib").int8_share > 0.8
    )
    pictures = sorted((footage / "photos" / "eval").iterdir())
    before, after = answers.answers(source, pictures), answers.answers(result, pictures)
    lost, count = answers.unmatched(before, after, 0.5)
    assert max(lost, answers.unmatched(after, before, 0.5)[0]) <= 0.04 * count and count > 400
