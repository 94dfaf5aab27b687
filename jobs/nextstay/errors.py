"""The one exception that users are meant to read."""


class NextstayError(Exception):
    """A failure whose message names the cause and the remedy. The command line prints it without a trace."""
