"""from_transform and diagnose, against real training transforms."""

import cv2
import numpy as np
import pytest
from PIL import Image, ImageOps

from edgert import Frame, InvalidInput, Preprocess
from references import FILTERS, IMAGENET, noise, picture, random_frame, random_side, worst

MEAN, STD = IMAGENET["mean"], IMAGENET["std"]


@pytest.mark.parametrize("filter", ["pillow-nearest", "pillow-bilinear", "pillow-bicubic"])
def test_crop_is_torchvisions_resize_and_center_crop(torchvision, filter, isa):
    transforms = torchvision.transforms
    mode = transforms.InterpolationMode(filter.removeprefix("pillow-"))
    rng = np.random.default_rng(0)
    for _ in range(60):
        width, height = rng.integers(20, 300, 2)
        short_side, out_width, out_height = (random_side(rng, 120) for _ in range(3))
        frame, rgb = random_frame(rng, "rgb", width, height)
        resized = transforms.Resize(short_side, mode)(Image.fromarray(rgb))
        expected = np.asarray(transforms.CenterCrop((out_height, out_width))(resized))
        pre = Preprocess(
            out_width, out_height, resize=filter, fit="crop", short_side=short_side, isa=isa
        )
        assert worst(picture(pre(frame)), expected) <= (0 if "nearest" in filter else 1), pre


def test_torchvisions_usual_transform(torchvision):
    t = torchvision.transforms
    usual = t.Compose([t.Resize(256), t.CenterCrop(224), t.ToTensor(), t.Normalize(MEAN, STD)])
    expected = Preprocess(
        224, 224, resize="pillow-bilinear", fit="crop", short_side=256, **IMAGENET
    )
    assert Preprocess.from_transform(usual) == expected


def test_a_torchvision_preset_and_a_grey_model(torchvision):
    preset = torchvision.models.ResNet50_Weights.IMAGENET1K_V2.transforms()
    assert Preprocess.from_transform(preset).short_side == 232
    t = torchvision.transforms
    gray = t.Compose([t.Grayscale(), t.Resize((48, 64)), t.ToTensor(), t.Normalize(0.5, 0.25)])
    assert Preprocess.from_transform(gray) == Preprocess(
        64, 48, color="gray", resize="pillow-bilinear", scale=1 / 255, mean=0.5, std=0.25
    )


def test_timms_transform(torchvision):
    from timm.data import create_transform

    found = Preprocess.from_transform(create_transform(224, interpolation="bicubic", crop_pct=0.95))
    assert found == Preprocess(
        224, 224, resize="pillow-bicubic", fit="crop", short_side=235, **IMAGENET
    )


def test_hugging_face_processors(torchvision):
    import transformers

    assert Preprocess.from_transform(transformers.ViTImageProcessor()) == Preprocess(
        224, 224, resize="pillow-bilinear", scale=1 / 255, mean=0.5, std=0.5
    )
    processor = transformers.CLIPImageProcessor()
    clip = Preprocess.from_transform(processor)
    assert (clip.resize, clip.fit, clip.short_side) == ("pillow-bicubic", "crop", 224)
    np.testing.assert_allclose(clip.mean, processor.image_mean, atol=1e-5)
    image = Image.fromarray(noise(np.random.default_rng(0), 300, 411, 3) // 2 + 64)
    assert worst(clip(image)[0], np.asarray(processor(image)["pixel_values"][0])) < 0.035


def letterbox(image, place=0.5, whole=round):
    bgr = np.asarray(image)[..., ::-1]
    ratio = min(320 / image.width, 256 / image.height)
    small = cv2.resize(bgr, (whole(image.width * ratio), whole(image.height * ratio)))
    extra_y, extra_x = 256 - small.shape[0], 320 - small.shape[1]
    top, left = int(extra_y * place), int(extra_x * place)
    return cv2.copyMakeBorder(small, top, extra_y - top, left, extra_x - left, 0, value=(114,) * 3)


def test_opencv_code():
    assert Preprocess.from_transform(letterbox) == Preprocess(
        320, 256, color="bgr", fit="letterbox", pad=114, layout="nhwc", dtype="uint8"
    )
    assert Preprocess.from_transform(lambda image: letterbox(image, 0, int)) == Preprocess(
        320,
        256,
        color="bgr",
        fit="letterbox",
        align="top-left",
        pad=114,
        layout="nhwc",
        dtype="uint8",
    )
    found = Preprocess.from_transform(
        lambda image: cv2.dnn.blobFromImage(
            np.asarray(image), 1, (300, 300), (104, 177, 123), swapRB=True
        )
    )
    assert found == Preprocess(300, 300, color="bgr", mean=(104, 177, 123))


@pytest.mark.parametrize("filter", FILTERS)
@pytest.mark.parametrize(
    "fit", ["fit=stretch", "fit=letterbox pad=9,8,7", "fit=crop short_side=83 crop_offset=floor"]
)
def test_every_recipe_is_found_again(filter, fit):
    recipe = Preprocess.parse(f"width=72 height=60 resize={filter} {fit} scale=1/256 mean=0.5")
    assert Preprocess.from_transform(recipe) == recipe


def small(image):
    return np.asarray(image.resize((64, 64), Image.Resampling.BILINEAR))


@pytest.mark.parametrize(
    ("transform", "step"),
    [
        (lambda image: small(image) + np.random.rand(), "randomness"),
        (lambda image: image.resize((image.width // 4, image.height // 4)), "size"),
        (lambda image: (small(image) / 255) ** 2.2, "normalisation: it is not linear"),
        (lambda image: small(image) - small(image).mean(), "normalisation"),
        (lambda image: small(image.convert("L").convert("RGB")), "colour conversion"),
        (lambda image: small(ImageOps.mirror(image)), "geometry: it flips"),
        (lambda image: small(image.transpose(Image.Transpose.TRANSPOSE)), "geometry: it turns"),
        (lambda image: letterbox(image, place=1), "fit: it is not centred"),
        (lambda image: letterbox(image, place=0), "rounding"),
        (lambda image: small(image)[8:-8, 8:-8], "fit: it stretches and then crops"),
        (lambda image: image.resize((64, 64), Image.Resampling.LANCZOS), "filter"),
        (
            lambda image: cv2.resize(np.asarray(image), (64, 64), interpolation=cv2.INTER_CUBIC),
            "filter",
        ),
    ],
)
def test_the_step_that_cannot_be_matched_is_named(transform, step):
    with pytest.raises(InvalidInput, match=f"the transform's {step}"):
        Preprocess.from_transform(transform)


@pytest.mark.parametrize("result", ["text", None, np.zeros((5, 8, 8)), np.full((8, 8), np.nan)])
def test_a_transform_must_return_an_image(result):
    with pytest.raises(InvalidInput, match="the transform's result"):
        Preprocess.from_transform(lambda image: result)


@pytest.fixture(scope="module")
def scene():
    """Colour at every scale, as a photo has."""
    rng = np.random.default_rng(1)
    layers = [cv2.resize(noise(rng, n, n, 3), (320, 200)) for n in (3, 12, 50, 200)]
    return np.mean(layers, axis=0).astype(np.uint8)


BASE = {"width": 96, "height": 96, **IMAGENET}


@pytest.mark.filterwarnings("ignore:mean .* look")
@pytest.mark.parametrize(
    ("change", "causes"),
    [
        ({}, ()),
        ({"color": "bgr"}, ("channel order",)),
        ({"resize": "pillow-bilinear"}, ("filter",)),
        ({"fit": "letterbox", "pad": 114}, ("fit",)),
        ({"fit": "crop", "short_side": 110}, ("fit",)),
        ({"scale": 1}, ("scale",)),
        ({"mean": 0.5, "std": 0.5}, ("mean and std",)),
        ({"layout": "nhwc"}, ("layout",)),
        ({"width": 64}, ("size",)),
        ({"fit": "letterbox", "align": "top-left", "pad": 114}, ("fit",)),
        (
            {
                "color": "bgr",
                "resize": "nearest",
                "fit": "crop",
                "short_side": 101,
                "mean": 0,
                "std": 1,
            },
            ("channel order", "filter", "fit", "mean and std"),
        ),
    ],
)
def test_diagnose_names_what_differs(scene, change, causes):
    frame, trained = Frame(scene, "rgb"), Preprocess(**BASE | change)
    diagnosis = Preprocess(**BASE).diagnose(frame, trained(frame))
    assert (diagnosis.causes, diagnosis.matches) == (causes, not causes)
    assert diagnosis.recipe == trained
    assert all(cause in str(diagnosis) for cause in causes)


def test_diagnose_against_a_real_transform(torchvision, scene):
    t = torchvision.transforms
    usual = t.Compose([t.Resize(110), t.CenterCrop(96), t.ToTensor(), t.Normalize(MEAN, STD)])
    image = Image.fromarray(scene)
    diagnosis = Preprocess(96, 96, color="bgr", scale=1 / 255).diagnose(image, usual(image))
    assert diagnosis.causes == ("channel order", "filter", "fit", "mean and std")
    assert worst(diagnosis.recipe(image)[0], usual(image).numpy()) < 0.025


@pytest.mark.parametrize(
    ("tags", "causes"),
    [
        ({}, ()),
        ({"range": "full"}, ("YUV range",)),
        ({"matrix": "bt709"}, ("YUV matrix",)),
        ({"range": "full", "matrix": "bt2020"}, ("YUV range", "YUV matrix")),
    ],
)
def test_diagnose_names_yuv_tags(scene, tags, causes):
    i420, pre = cv2.cvtColor(scene, cv2.COLOR_RGB2YUV_I420), Preprocess(**BASE)
    expected = pre(Frame(Frame(i420, "i420", **tags).to_array(), "rgb"))
    diagnosis = pre.diagnose(Frame(i420, "i420"), expected)
    assert (diagnosis.causes, diagnosis.frame_tags) == (causes, tags)


def test_diagnose_admits_what_it_cannot_explain(scene):
    pre = Preprocess(**BASE)
    for other in (pre(Frame(scene[::-1], "rgb")), np.zeros((3, 96, 96), np.float32)):
        diagnosis = pre.diagnose(Frame(scene, "rgb"), other)
        assert (diagnosis.matches, diagnosis.causes, diagnosis.recipe) == (False, (), None)
