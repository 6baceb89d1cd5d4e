"""The error that the command line reports in one line."""


class UserError(ValueError):
    """A fault in what the user asked for.

    Raise it where a command should print the message alone, with no traceback. An estimator raises
    a plain ``ValueError``, as scikit-learn's do.
    """
