"""The two ways hogpen fails, as the command's exit statuses have them."""


class HogpenError(Exception):
    """The base of this package's errors."""


class UsageError(HogpenError):
    """The request cannot be carried out as written. Nothing was started."""


class RunError(HogpenError):
    """A valid run went wrong. Its folder holds what could be saved."""
