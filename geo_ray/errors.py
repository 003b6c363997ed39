"""The one error that reaches users without a traceback."""

INSTALL_JA = "Install geo-ray's `ja` extra: in its folder, run pip install '.[ja]'."


class UsageError(ValueError):
    """Bad usage or unusable input. The message names the cause and what to do next."""
