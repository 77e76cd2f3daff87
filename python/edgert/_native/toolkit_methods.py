"""The two methods of Preprocess whose work is the toolkit's, and the reader of labels.

Nothing this low may name those, so the package's top sets them as it is imported.
"""

from collections.abc import Callable

from_transform: Callable[..., object]
diagnose: Callable[..., object]
to_labels: Callable[..., object]
