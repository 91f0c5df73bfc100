"""The errors that users see."""


class UserError(Exception):
    """A problem that the user can fix. The command line prints its message, with no traceback."""


class InputError(UserError):
    """The data or its split is at fault, so every model would fail alike."""
