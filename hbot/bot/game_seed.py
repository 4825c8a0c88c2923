"""The seed of the game in progress, which the protocol does not tell a bot."""

from contextvars import ContextVar

current_game_seed: ContextVar[int | None] = ContextVar("game_seed", default=None)  # Set by `hbot.play`.
