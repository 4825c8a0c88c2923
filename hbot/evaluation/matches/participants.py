"""A match's participants: built-in agents, weights directories and bot files."""

from pathlib import Path
from typing import NamedTuple

from sc2.bot_ai import BotAI

from hbot import plugins
from hbot.agents.hdqn import agent as hdqn
from hbot.bot.agent_factory import AGENTS
from hbot.errors import HbotError
from hbot.game.maps import FLAT
from hbot.launcher import game_runner
from hbot.launcher.backends import Backend
from hbot.launcher.bundled_bot import create_bundled_bot
from hbot.rl.weights import Weights


class Participant(NamedTuple):
    name: str  # The value of --agent.
    agent: str = ""  # One of `AGENTS`; empty for a bot file.
    weights: Path | None = None
    policy: str | None = None  # FILE[:CLASS], if the weights were trained with one.
    encoder: str | None = None

    @property
    def source(self) -> Path:
        return Path(self.name) if self.agent else plugins.split_spec(self.name)[0]

    def create_bot(self, backend: Backend) -> BotAI:
        if not self.agent:
            return plugins.load_instance(self.name, BotAI)
        return create_bundled_bot(
            backend.map, agent=self.agent, weights=self.weights, policy=self.policy, encoder=self.encoder
        )

    def check_can_play(self, backend: Backend) -> None:
        """Raise an HbotError if the agent cannot load for the map. A bot file runs only in a worker."""
        if not self.agent:
            return
        try:
            with game_runner.isolate_bot(0):
                self.create_bot(backend)
        except HbotError as error:
            raise HbotError(f"{self.name} cannot play {backend.map_name}: {error}") from None


def parse_participant(name: str, policy: str | None = None, encoder: str | None = None) -> Participant:
    """A built-in name takes precedence over a directory. Only weights that need them keep the classes."""
    if name.casefold() in AGENTS:
        return Participant(name.casefold(), name.casefold())
    try:
        if name and (directory := Path(name).expanduser()).is_dir():
            weights = Weights(directory)
            networks = weights.manifest["networks"].values()
            return Participant(
                name,
                next((agent for agent in (hdqn.NAME, FLAT) if agent in weights), "options"),
                directory,
                policy if any(metadata.get("policy") for metadata in networks) else None,
                encoder if any(metadata.get("encoder") for metadata in networks) else None,
            )
        if plugins.split_spec(name)[0].is_file():
            return Participant(name)
    except (OSError, RuntimeError):  # The name is too long, or starts with the home of an unknown user.
        pass
    raise HbotError(
        f"unknown agent {name!r}; expected {', '.join(AGENTS)}, a weights directory or a bot file"
    )
