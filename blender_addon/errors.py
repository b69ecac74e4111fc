"""The one error that artists are meant to see."""


class Failure(Exception):
    """Its message is one line that names the cause."""
