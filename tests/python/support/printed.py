"""What the commands print, for comparing two runs."""

import json
import re
from pathlib import Path

# All that differs from one run of a recording to the next.
_TIMES = re.compile(r"_ms$|^fps$|^speedup$")


def lines_of(name):
    return [json.loads(line) for line in Path(name).read_text().splitlines()]


def figures_without_times(text):
    """As pairs, so that their order counts."""
    return json.loads(
        text, object_pairs_hook=lambda pairs: [(k, bool(_TIMES.search(k)) or v) for k, v in pairs]
    )


def without_times(text):
    """The cells of a table of times, and the spaces that align them, become one mark."""
    text = re.sub(r"(?m)( *\d+\.\d{3}){4,5}$|\d+\.\d+(?= ms|x\))", " T", text)
    return re.sub(r"(?m)^.*mean_ms.*$", lambda heading: " ".join(heading[0].split()), text)
