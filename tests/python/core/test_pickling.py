"""Preprocess and Model travel to other processes as their configuration."""

import copy
import pickle
import subprocess

import numpy as np
import pytest
from PIL import Image

import edgert
import tiny_models
from processes import TIMEOUT, only_on_loopback, python_command, run_python
from references import noise

RECIPE = "width=32 height=32 color=bgr fit=letterbox pad=9 scale=1/255 std=0.2,0.3,0.7"
IMAGE = Image.fromarray(noise(np.random.default_rng(0), 40, 70, 3))


@pytest.fixture
def path(tmp_path):
    return tiny_models.classifier(tmp_path / "m.onnx")


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_they_give_the_same_results_in_a_pool(path, method):
    """In a process of its own, since a fork of this one would copy other tests' threads."""
    script = f"""
        import multiprocessing, operator, sys
        from PIL import Image
        image = Image.effect_noise((700, 400), 80)
        pre = edgert.Preprocess.parse({RECIPE!r}, threads=2)
        model = edgert.Model(sys.argv[1], preprocess=pre, threads=2)
        expected = pre(image), model(image)  # The parent's own threads are running by the fork.
        with multiprocessing.get_context({method!r}).Pool(1) as pool:
            found = pool.map(operator.methodcaller("__call__", image), [pre, model])
        np.testing.assert_equal(found, expected)
        np.testing.assert_equal(model(image), expected[1])
    """
    run_python(script, path)


@pytest.mark.needs("strace")
def test_they_give_the_same_results_in_rays_tasks_and_actors(path, tmp_path):
    script = f"""
        import sys
        from PIL import Image
        from edgert._batch.fleet.ray_workers import start_local_cluster
        start_local_cluster(1)
        import ray
        image = Image.effect_noise((70, 40), 80)
        model = edgert.Model(sys.argv[1], preprocess={RECIPE!r})
        task = ray.remote(lambda pre: pre(image)).remote(ray.put(model.preprocess))
        np.testing.assert_equal(ray.get(task), model.preprocess(image))
        @ray.remote
        class Classifier:
            def __init__(self, model): self.model = model
            def run(self, image): return self.model(image)
        actor = Classifier.remote(model)
        np.testing.assert_equal(ray.get(actor.run.remote(image)), model(image))
    """
    with only_on_loopback(tmp_path) as strace:
        subprocess.run([*strace, *python_command(script, path)], check=True, timeout=2 * TIMEOUT)


@pytest.mark.parametrize("protocol", range(pickle.HIGHEST_PROTOCOL + 1))
def test_every_protocol_keeps_the_recipe_and_its_threads(path, protocol):
    pre = edgert.Preprocess.parse(RECIPE, threads=2)
    model = edgert.Model(path, preprocess=pre)
    pre_again, model_again = pickle.loads(pickle.dumps([pre, model], protocol))
    assert (pre_again, pre_again.threads) == (pre, 2)
    assert (model_again.preprocess, model_again.preprocess.threads) == (model.preprocess, 2)


def test_a_model_keeps_its_options_and_finds_its_file_from_another_folder(path, monkeypatch):
    monkeypatch.chdir(path.parent)
    model = edgert.Model(edgert.Session(path.name, threads=2, optimization="basic"))
    monkeypatch.chdir("/")
    again = copy.deepcopy(model)
    np.testing.assert_equal(again(IMAGE), model(IMAGE))
    keywords = again.__reduce__()[0].keywords
    assert (keywords["threads"], keywords["optimization"]) == (2, "basic")


def test_the_weights_do_not_travel(path):
    pickled = pickle.dumps(edgert.Model(path))
    assert len(pickled) < path.stat().st_size
    path.unlink()
    with pytest.raises(FileNotFoundError, match=r"m\.onnx"):
        pickle.loads(pickled)


@pytest.mark.parametrize("protocol", [0, pickle.HIGHEST_PROTOCOL])
def test_what_cannot_be_pickled_says_so(path, protocol):
    with pytest.raises(TypeError, match=r"cannot pickle .*Session"):
        pickle.dumps(edgert.Session(path), protocol)
