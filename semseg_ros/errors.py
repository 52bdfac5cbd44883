"""Errors for bad input. Each message names the value seen and the fix."""


class SemsegError(Exception):
    """Base of every error that the package raises for bad input."""


class FrameError(SemsegError):
    """An image, a camera or a pose that cannot be used."""


class StreamError(SemsegError):
    """A message, a topic or a bag that cannot be used."""


class FileError(SemsegError):
    """A file that cannot be read or written."""


class ModelError(SemsegError):
    """A model that is missing, damaged, too new, or lacks something that it needs."""


class SettingsError(SemsegError):
    """A recipe, a parameter or an option that is out of range."""
