"""The two methods of Preprocess whose work is the toolkit's.

Nothing this low may name the toolkit, so the package's top sets them as it is imported.
"""

from collections.abc import Callable

from_transform: Callable[..., object]
diagnose: Callable[..., object]
