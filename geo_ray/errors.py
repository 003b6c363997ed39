"""The errors that reach users without a traceback."""

INSTALL_JA = "Install geo-ray's `ja` extra: in its folder, run pip install '.[ja]'."


class UsageError(ValueError):
    """Bad usage or unusable input. The message names the cause and what to do next."""


class NotPosts(UsageError):
    """A file that holds something else altogether."""


class Outage(Exception):
    """A disk, a server or the cluster let a run down. It is no OSError, which a reader takes for a damaged file."""


EXPECTED = UsageError, Outage, OSError
