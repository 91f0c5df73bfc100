"""The one error type that users see."""


class UserError(Exception):
    """A problem that the user can fix. The command line prints its message, with no traceback."""
