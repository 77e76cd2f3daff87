"""Storing a self-test, and holding a written model to the one that it carries.

32 pictures from across the first 1,000 are tried, and those with the surest findings are kept.
`optimize --to` records the test again on the outputs that are left. A bare `Session` has no recipe,
and runs no test. The test fails if:

- Over 30% of the clear findings are lost or added, as `compare` counts them.
- The outputs are off by over half of their movement, where the pictures move them most. This is
  left out for detectors that sort their rows.
- The outputs are at most 0.7 times as far from the original's for swapped channels, half or twice
  the scale, or twice the `std`. The error names which.
"""

from collections.abc import Sequence
from itertools import islice
from pathlib import Path

import onnx

from edgert._core import Frame, Manifest, Model, _record_self_test, _self_test_picture
from edgert._errors import InvalidInput
from edgert.toolkit.data.datasets import Data, Dataset, Picture
from edgert.toolkit.graph import onnx_files
from edgert.toolkit.measuring.probing import open_session

_MOST_READ = 1000
_MOST_TRIED = 32


def read_candidates(data: Data | None) -> list[Frame]:
    """Small copies of pictures from across `data`."""
    if data is None:
        return []
    pictures = []
    for item in islice(Dataset(data), _MOST_READ):
        if not isinstance(item, Picture) or item.region is not None:
            raise InvalidInput("a self-test needs whole pictures, since it tests the recipe too")
        pictures.append(_self_test_picture(item.frame))
    return pictures[:: -(-len(pictures) // _MOST_TRIED)]


def recorded(model: Model, candidates: Sequence[Frame]) -> Manifest:
    return Manifest(self_test=_record_self_test(model, list(candidates)))


def store_self_test(model: onnx.ModelProto, candidates: Sequence[Frame]) -> None:
    """With the answers that `model` gives now. Without candidates, it does nothing."""
    if candidates:
        opened = Model(open_session(model), self_test=False)
        onnx_files.update_manifest(model, recorded(opened, candidates))


def require_pass(written: Path, manifest: Manifest) -> None:
    """No step may leave a file that would refuse to open."""
    if manifest.self_test:
        Model(written)
