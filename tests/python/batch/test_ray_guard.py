"""The guard against cloud metadata addresses. Ray itself is a mock here, and never starts."""

import os
import sys
from types import SimpleNamespace
from unittest import mock

import pytest

import edgert
from edgert._batch.fleet.ray_workers import LOCAL, RayPool, start_local_cluster


@pytest.fixture
def ray():
    node = SimpleNamespace(Node=SimpleNamespace(start_api_server=mock.Mock()))
    constants = SimpleNamespace(ENABLE_RAY_CLUSTER=False)
    ray = mock.Mock(__version__="9.0.0", node=node, constants=constants)
    modules = {"ray": ray, "ray._private.node": node, "ray._private.ray_constants": constants}
    with mock.patch.dict(sys.modules, modules), mock.patch.dict(os.environ):
        yield ray


@pytest.mark.parametrize(
    "remove",
    [
        lambda ray: delattr(ray.node.Node, "start_api_server"),
        lambda ray: delattr(ray.node, "Node"),
        lambda ray: delattr(ray.constants, "ENABLE_RAY_CLUSTER"),
        lambda _: sys.modules.update({"ray._private.node": None}),
    ],
    ids=["method", "class", "switch", "module"],
)
def test_a_ray_without_the_hook_is_refused_before_it_starts(ray, remove):
    remove(ray)
    with pytest.raises(edgert.Error, match=r"keep Ray 9\.0\.0 from .* metadata .* pip install"):
        RayPool(LOCAL, 1, 1)
    ray.init.assert_not_called()


def test_the_hook_is_in_place_while_ray_starts_and_no_longer(ray):
    def start_and_fail(**_):
        ray.node.Node.start_api_server(SimpleNamespace(), include_dashboard=False)
        raise RuntimeError("no room")

    real = ray.node.Node.start_api_server
    ray.init.side_effect = start_and_fail
    with pytest.raises(RuntimeError, match="no room"):
        start_local_cluster(1)
    real.assert_not_called()
    assert ray.node.Node.start_api_server is real
