"""The one error that reaches users without a traceback."""


class UsageError(ValueError):
    """Bad usage or unusable input. The message names the cause and what to do next."""
