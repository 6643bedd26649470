"""The errors that commands report as one line, with no traceback."""


class InputError(ValueError):
    """A file, a setting or an array that the caller gave cannot be used. The message says why."""


class Interrupted(KeyboardInterrupt):
    """A signal stopped training, after a checkpoint was written."""

    def __init__(self, message: str, signal_number: int) -> None:
        super().__init__(message)
        self.signal_number = signal_number
