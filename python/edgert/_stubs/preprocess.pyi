from collections.abc import Callable, Sequence
from typing import Any, Protocol, TypeAlias, final

import numpy as np
from numpy.typing import NDArray
from PIL.Image import Image

from edgert._stubs.frames import _Picture
from edgert._stubs.geometry import Region, Transform
from edgert.options import Align, Border, Color, CropOffset, Fit, Isa, Layout, RecipeDType, Resize

_PerChannel: TypeAlias = float | Sequence[float] | NDArray[Any]

class _Diagnosis(Protocol):
    """The toolkit's report on two tensors. Print it for the same in words."""

    @property
    def matches(self) -> bool:
        """Whether the recipe already gives the expected tensor."""
    @property
    def causes(self) -> tuple[str, ...]:
        """What differs. Empty if it matches, or if nothing explains the difference."""
    @property
    def recipe(self) -> Preprocess | None:
        """One that gives the expected tensor, together with `frame_tags`."""
    @property
    def frame_tags(self) -> dict[str, Any]:
        """The keywords to give `Frame.with_tags`."""
    @property
    def error(self) -> float:
        """The difference that is left with the closest recipe, in levels of 0 to 255."""

@final
class Preprocess:
    """Turns frames into tensors in one pass: value = (pixel * scale - mean) / std.

    Pixels count from 0 to 255. It is safe to call from several threads, and releases the GIL.
    `str()` gives the recipe as one line, and two are equal if their recipes are.

    A plan of taps, shuffle tables and scratch rows is built for each size, format and set of tags,
    and the last eight are kept. After that a frame allocates nothing, nor does a moving region with
    a linear or nearest filter. `threads` share outputs of 40,000 pixels and more.

    Two cases go through an 8-bit picture at the frame's resolution, and allocate:

    - A turned region with area, pillow-bilinear or pillow-bicubic. No library defines this, so the
      region is cut out bilinearly and then resized, as training code does. Its sides are at most
      8192 pixels, or 65536 when it is upright.
    - A YUV or deep grey frame with pillow-bicubic, when Pillow would go down the stored columns
      first.

    Results are not rounded to whole levels, except by the Pillow filters and for 8-bit pictures
    that keep or halve their size. Pillow's bicubic clips between its two passes, so their order
    shows beside hard edges. edgert follows Pillow 13, which goes vertically first when a picture
    loses over twice as many rows as columns. Earlier releases can differ there by tens of levels.
    In a region of a YUV or deep grey frame, that clip may also differ from Pillow's.
    """

    def __init__(
        self,
        width: int | None = None,
        height: int | None = None,
        *,
        color: Color = "rgb",
        resize: Resize = "linear",
        fit: Fit = "stretch",
        align: Align = "centre",
        short_side: int | None = None,
        crop_offset: CropOffset = "round",
        pad: _PerChannel = 0.0,
        border: Border = "pad",
        scale: float = 1.0,
        mean: _PerChannel = 0.0,
        std: _PerChannel = 1.0,
        layout: Layout | None = None,
        dtype: RecipeDType | np.dtype[Any] | type[np.generic] | None = None,
        quant_scale: float | None = None,
        zero_point: int | None = None,
        threads: int = 1,
        isa: Isa | None = None,
    ) -> None:
        """Each keyword is described at the property of the same name.

        `pad`, `mean` and `std` take one value, or three in the order of `color`. A `Model` fills in
        the size, layout and type that are left out. Raises InvalidInput for a value that is out of
        range or contradicts another, and warns of a mean that is in the wrong units for `scale`.
        """
    @staticmethod
    def parse(text: str, *, threads: int = 1, isa: Isa | None = None) -> Preprocess:
        """Reads the line that `str()` writes, such as "width=224 height=224 scale=1/255".

        Raises InvalidInput, naming the word at fault.
        """
    @staticmethod
    def from_transform(transform: Callable[[Image], object]) -> Preprocess:
        """The recipe that reproduces a callable from a Pillow image to a tensor, within 2 levels.

        Raises InvalidInput, naming the step of the transform that no recipe matches.

        The transform is shown flat colours, ramps and noise, and the recipe is then checked on ten
        sizes of noise.
        """
    def __call__(
        self,
        frame: _Picture | Sequence[_Picture],
        *,
        out: NDArray[Any] | None = None,
        region: Region | None = None,
        regions: Sequence[Region] | None = None,
    ) -> NDArray[Any]:
        """A new tensor that is yours to keep, or `out` once it has been filled.

        A list of frames is a batch. So is `regions`, with one frame or with a frame for each. `out`
        must be writable and contiguous, with the tensor's type and shape; one item of your own
        batch works too. Raises InvalidInput if it is not, or if the recipe has no size.
        """
    def transform(self, frame: _Picture, region: Region | None = None) -> Transform:
        """The map from the tensor for this frame, or for a region of it, back to the frame."""
    def diagnose(self, frame: _Picture, expected: object) -> _Diagnosis:
        """Names why this recipe's tensor for `frame` differs from `expected`, and corrects it.

        The causes are size, layout, channel order, filter, fit, scale, mean and std, YUV range and
        YUV matrix. Use a picture with colour and fine detail: a smooth one suits every filter.
        """
    @property
    def width(self) -> int | None:
        """The tensor's, in pixels. None leaves it to a model."""
    @property
    def height(self) -> int | None:
        """The tensor's, in pixels. None leaves it to a model."""
    @property
    def color(self) -> Color:
        """The tensor's channels. Gray uses BT.601's weights."""
    @property
    def resize(self) -> Resize:
        """The filter: OpenCV's, or Pillow's, which torchvision and timm use."""
    @property
    def fit(self) -> Fit:
        """For a frame of another shape: stretch it, pad it, or keep its centre."""
    @property
    def align(self) -> Align:
        """Where a letterbox puts the picture. At the top left its size is rounded down.

        A centred picture has the odd pixel of padding at its bottom or right.
        """
    @property
    def short_side(self) -> int | None:
        """What the short side is resized to before a crop, in pixels. None covers the tensor."""
    @property
    def crop_offset(self) -> CropOffset:
        """Where an odd crop starts: round as torchvision and timm do, or floor as Hugging Face."""
    @property
    def pad(self) -> tuple[float, ...]:
        """The padding's level in each channel, from 0 to 255, before normalisation."""
    @property
    def border(self) -> Border:
        """What a region reads outside the frame: `pad`, or the nearest pixel of the edge."""
    @property
    def scale(self) -> float:
        """What each pixel is multiplied by first."""
    @property
    def mean(self) -> tuple[float, ...]:
        """What is subtracted from each channel, after `scale`."""
    @property
    def std(self) -> tuple[float, ...]:
        """What each channel is divided by, after `mean`."""
    @property
    def layout(self) -> Layout | None:
        """The order of the tensor's axes. None leaves it to a model, and is otherwise nchw."""
    @property
    def dtype(self) -> RecipeDType | None:
        """The tensor's type. None leaves it to a model, and is otherwise float32."""
    @property
    def quant_scale(self) -> float | None:
        """An integer type stores round(value / quant_scale) + zero_point, saturated. None is 1."""
    @property
    def zero_point(self) -> int | None:
        """The integer that stands for the value 0. None is 0."""
    @property
    def threads(self) -> int:
        """How many threads share a large tensor, the caller's included. No part of the recipe."""
    @property
    def isa(self) -> Isa:
        """The instruction set of the kernels in use. No part of the recipe."""
    @property
    def shape(self) -> tuple[int, int, int, int]:
        """The tensor's, with a batch of one. Raises InvalidInput if the recipe has no size."""
