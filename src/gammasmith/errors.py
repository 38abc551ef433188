"""What ends a run early. Each message is one line for the user: the cause, then the cure."""


class GammasmithError(Exception):
    """Wrong usage, or a broken endpoint or environment. Never scored against a model."""


class Refusal(Exception):
    """The data cannot answer the request, or the request contradicts itself."""


class GiveUp(Exception):
    """The request could not be followed, or a budget is spent."""
