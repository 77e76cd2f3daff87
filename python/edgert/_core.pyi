from edgert._stubs.answers import *
from edgert._stubs.answers import _Answer as _Answer
from edgert._stubs.backends import *
from edgert._stubs.backends import _abandon as _abandon
from edgert._stubs.dms import *
from edgert._stubs.dms import _SIGNALS as _SIGNALS
from edgert._stubs.dms import _SpeedLog as _SpeedLog
from edgert._stubs.fields import _PIXEL_FORMATS as _PIXEL_FORMATS
from edgert._stubs.fields import _assessment_fields as _assessment_fields
from edgert._stubs.fields import _plane_shapes as _plane_shapes
from edgert._stubs.fields import _result_fields as _result_fields
from edgert._stubs.fields import _state_fields as _state_fields
from edgert._stubs.fields import _untagged_matrix as _untagged_matrix
from edgert._stubs.frames import *
from edgert._stubs.geometry import *
from edgert._stubs.heads import *
from edgert._stubs.heads import _Agreement as _Agreement
from edgert._stubs.heads import _answer_fields as _answer_fields
from edgert._stubs.heads import _Head as _Head
from edgert._stubs.heads import _head_text as _head_text
from edgert._stubs.lines import _answer_line as _answer_line
from edgert._stubs.lines import _bench_fields as _bench_fields
from edgert._stubs.lines import _bench_text as _bench_text
from edgert._stubs.lines import _DriveCounts as _DriveCounts
from edgert._stubs.lines import _event_lines as _event_lines
from edgert._stubs.lines import _event_name as _event_name
from edgert._stubs.lines import _inspect as _inspect
from edgert._stubs.lines import _summary_text as _summary_text
from edgert._stubs.lines import _table as _table
from edgert._stubs.lines import _thresholds_text as _thresholds_text
from edgert._stubs.lines import _to_json as _to_json
from edgert._stubs.manifest import *
from edgert._stubs.pipelines import *
from edgert._stubs.preprocess import *
from edgert._stubs.self_test import _record_self_test as _record_self_test
from edgert._stubs.self_test import _run_self_test as _run_self_test
from edgert._stubs.self_test import _self_test_picture as _self_test_picture
from edgert._stubs.self_test import _self_test_pictures as _self_test_pictures
from edgert._stubs.sessions import *
from edgert._stubs.streams import *
from edgert._stubs.tracking import *
from edgert.options import Isa

__version__: str
MAX_SIDE: int
"""The longest side of a frame or of a preprocessed tensor, in pixels."""

def active_isa() -> Isa:
    """The instruction set that preprocessing uses: the fastest, or the one that EDGERT_ISA names.

    Raises InvalidInput if that variable names one that cannot run here.
    """

def supported_isas() -> list[Isa]:
    """The instruction sets that this build can run on this processor, slowest first."""
