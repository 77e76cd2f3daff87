"""Sources that deliver frames as they happen: V4L2 and network cameras, and pipes."""
