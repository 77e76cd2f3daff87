"""The driver monitor: follows one driver's face and eyes."""

from edgert._core import Eye, Monitor, State, default_models_dir
from edgert.dms._assets import fetch_models

__all__ = ["Eye", "Monitor", "State", "default_models_dir", "fetch_models"]
