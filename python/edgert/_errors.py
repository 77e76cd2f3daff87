"""The exceptions. The extension module raises these same classes."""


class Error(Exception):
    """The base of everything that edgert raises on purpose."""


class InvalidInput(Error, ValueError):
    """A frame, recipe, tensor, file or option that cannot be used."""


class FileNotFound(Error, FileNotFoundError):
    """A model, video or image that is not there."""


class ModelError(Error):
    """A model that cannot be loaded or that fails while it runs."""


class DeviceUnavailable(Error):
    """The device or its library is not on this machine. Nothing ran anywhere else instead."""


class DeviceError(Error):
    """A device that was open has been lost. It ends a stream."""


class SourceError(Error, ConnectionError):
    """A live source that cannot be reached, or that was lost and did not come back."""


class Timeout(Error, TimeoutError):
    """A wait ran out. The call had no effect and can be repeated."""


class MissingExtra(Error, ImportError):
    """A feature needs a package that is not installed."""


# Tracebacks and pickles name them where users import them from.
for _error in (Error, *Error.__subclasses__()):
    _error.__module__ = "edgert"
