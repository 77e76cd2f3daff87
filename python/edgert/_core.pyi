from edgert._stubs.dms import *
from edgert._stubs.dms import _SIGNALS as _SIGNALS
from edgert._stubs.frames import *
from edgert._stubs.heads import *
from edgert._stubs.sessions import *
from edgert._stubs.streams import *

__version__: str
MAX_SIDE: int

def active_isa() -> str: ...
def supported_isas() -> list[str]: ...
