"""The outputs with which a detector of each format would report given boxes."""

import numpy as np

import edgert
from edgert._core import _Head

SIDE = 128
CELLS = [
    (x, y, stride) for stride in (8, 16, 32) for y, x in np.ndindex(SIDE // stride, SIDE // stride)
]
IMAGE = ("images", "float32", (1, 3, SIDE, SIDE))
SAME = edgert.Preprocess(SIDE, SIDE).transform(edgert.Frame(np.zeros((SIDE, SIDE), "u1"), "gray"))


def head_for(outputs, text="boxes", **keywords):
    ports = [(name, array.dtype, array.shape) for name, array in outputs.items()]
    return _Head(text, image=IMAGE, outputs=ports, **keywords)


def read(outputs, text="boxes", transform=SAME, **keywords):
    return head_for(outputs, text, **keywords)(outputs, transform)


def centred(box):
    return np.array([*np.add(box[:2], box[2:]) / 2, *np.subtract(box[2:], box[:2])])


def in_cell(box, row):
    x, y, stride = CELLS[row]
    cells = centred(box) / stride
    return [*cells[:2] - (x, y), *np.log(cells[2:])]


def table(count, row, values, fill=0.0):
    array = np.full((1, count, len(values)), fill, np.float32)
    array[0, row] = values
    return array


def logit(score):
    return np.log(score / (1 - score))


def yolov8(box, score, more=()):
    """Three classes, of which 1 is found, here and below."""
    return table(len(CELLS), 300, [*centred(box), 0.1, score, 0, *more]).transpose(0, 2, 1).copy()


def yolox(box, score):
    output = table(len(CELLS), 300, [*in_cell(box, 300), score**0.5, 0.1, score**0.5, 0])
    output[0, 7, :4] = -0.8  # As real offsets and logarithms are, here and there.
    return {"output": output}


def detr(box, score):
    logits = table(100, 9, [-30, logit(score), -30, 0], -30)
    logits[0, :, 3] = 0
    return {"logits": logits, "pred_boxes": table(100, 9, centred(box) / SIDE)}


def detr_with_sigmoid(box, score):
    logits = table(100, 9, [-3, logit(score), -3], -3)
    logits[0, :, 2] = -4
    return {"logits": logits, "pred_boxes": table(100, 9, centred(box) / SIDE)}


def yunet(box, score):
    parts = {"cls": [score], "obj": [score], "bbox": in_cell(box, 300), "kps": [0] * 10}
    return {
        f"{name}_{stride}": piece.copy()
        for name, values in parts.items()
        for stride, piece in zip(
            (8, 16, 32), np.split(table(len(CELLS), 300, values), [256, 320], 1), strict=True
        )
    }


def blazeface(box, score):
    offsets = centred(box) - [4, 4, 0, 0]  # From the first anchor.
    return {
        "classificators": table(896, 0, [logit(score)], -30),
        "regressors": table(896, 0, [*offsets, *[0] * 12]),
    }


# By the head that reads them: functions of a box in the tensor's pixels, and of its score.
ENCODERS = {
    "format=yolov5": lambda box, score: {
        "output": table(3 * len(CELLS), 5, [*centred(box), score**0.5, 0.1, score**0.5, 0])
    },
    "format=yolov8": lambda box, score: {"output": yolov8(box, score)},
    "format=yolov8 transposed=yes": lambda box, score: {
        "output": yolov8(box, score).transpose(0, 2, 1).copy()
    },
    "format=yolov8 units=shares": lambda box, score: {
        "output": yolov8(np.divide(box, SIDE), score)
    },
    "format=corners": lambda box, score: {"output": table(300, 0, [*box, score, 1])},
    "format=yolov7": lambda box, score: {"output": np.float32([[0, *box, 1, score]])},
    "format=yolox": yolox,
    "format=rtdetr": lambda box, score: {"output": table(300, 0, [*centred(box) / SIDE, score, 1])},
    "format=rtdetr nms=no": lambda box, score: {
        "output": table(300, 0, [*centred(box) / SIDE, 0.1, score, 0])
    },
    "format=detr": detr,
    "format=detr activation=sigmoid": detr_with_sigmoid,
    "format=ssd": lambda box, score: {
        "scores": table(70, 3, [1 - score, score, 0], fill=[1, 0, 0]),
        "boxes": table(70, 3, np.divide(box, SIDE)),
    },
    "format=yunet": yunet,
    "format=blazeface": blazeface,
}
