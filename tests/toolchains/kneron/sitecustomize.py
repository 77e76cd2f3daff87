"""Kneron's container has no edgert."""

import sys

sys.modules["edgert"] = None
