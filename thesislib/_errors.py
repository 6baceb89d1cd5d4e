"""The error that the command line reports in one line."""


class UserError(ValueError):
    """A fault in what the user asked for."""
