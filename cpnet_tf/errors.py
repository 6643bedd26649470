"""The error that commands report as one line, with no traceback."""


class InputError(ValueError):
    """A file, a setting or an array that the caller gave cannot be used. The message says why."""
