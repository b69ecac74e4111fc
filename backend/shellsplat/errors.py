"""The one error that users are meant to see."""


class ShellsplatError(ValueError):
    """Bad input or an impossible request. The message is one line that names the cause."""
