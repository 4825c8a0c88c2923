"""The errors of a request. Clients import this module, so it must not need numba."""

from hbot.errors import HbotError

FATAL_PREFIX = "game stopped: "  # Marks a response's `error` that carries an HbotError.


class RequestError(Exception):
    """Its message is sent as the response's `error`."""


class UnsupportedError(HbotError):
    """The real game would accept the request, so a game that continued would give a misleading score."""

    def __init__(self, description: str) -> None:
        super().__init__(
            f"the simulator cannot carry out {description}, which the real game accepts; "
            "pass --allow-unsupported or allow_unsupported=True to reject it and continue"
        )
