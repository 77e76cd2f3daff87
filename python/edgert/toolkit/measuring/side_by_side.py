"""A comparison as one page, with the worst pictures as each model saw them."""

import base64
from collections.abc import Iterable
from html import escape
from pathlib import Path
from typing import Any

from edgert._core import Frame
from edgert._files.outputs import FileKind, starts_with
from edgert._outputs.drawing.answers import draw
from edgert._outputs.pictures import picture_bytes
from edgert.toolkit.measuring.agreement import Example
from edgert.toolkit.measuring.reports import Row

_START = '<!doctype html><html lang="en"><meta charset="utf-8"><title>edgert compare</title>'
PAGE = FileKind("a comparison", starts_with(_START.encode()))
_LONGEST_SIDE = 800
_STYLE = """
:root { color-scheme: light dark }
body { font: 15px/1.45 system-ui, sans-serif; max-width: 1100px; margin: 2em auto; padding: 0 1em }
h2 { font-size: 1.05em; margin: 1.5em 0 .4em } h2, td { overflow-wrap: anywhere }
th { text-align: left; vertical-align: top; padding-right: 1.5em }
th, figcaption { font-weight: normal; opacity: .7 }
div { display: flex; gap: 1em } figure { flex: 1; margin: 0 } img { width: 100% }
"""


def page(rows: Iterable[Row], examples: Iterable[Example], *, passed: bool) -> bytes:
    table = "".join(f"<tr><th>{escape(name)}<td>{escape(text)}\n" for name, text in rows)
    parts = [
        f'{_START}<meta name="viewport" content="width=device-width"><style>{_STYLE}</style>',
        f"<h1>The candidate {'passed' if passed else 'failed'}</h1><table>{table}</table>",
    ]
    for example in examples:
        if example.frame is not None:
            captions = ("reference", "candidate") if example.answers else ("the picture",)
            sides = zip(captions, example.answers or [()], strict=True)
            figures = "".join(_figure(example.frame, *side) for side in sides)
            parts.append(f"<h2>{escape(str(example.difference))}</h2><div>{figures}</div>")
    return "\n".join([*parts, "</html>\n"]).encode("utf-8", "backslashreplace")


def _figure(frame: Frame, caption: str, answer: Any) -> str:
    picture = draw(frame, answer)
    picture.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE))
    jpeg = picture_bytes(picture, Path("picture.jpg"))
    source = f"data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}"
    return (
        f'<figure><img src="{source}" alt="{caption}"><figcaption>{caption}</figcaption></figure>'
    )
