"""The flags with which `hbot play` and `hbot evaluate` select an agent."""

import functools
from collections.abc import Callable
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from hbot.cli import common_options

if TYPE_CHECKING:
    from hbot.training.command_args import PlayRequest


@dataclass(frozen=True)
class AgentFlags:
    """None or an empty tuple is a flag that was not passed."""

    agent: str | None = None
    weights: Path | None = None
    option_overrides: tuple[str, ...] = ()  # --option
    controller: str | None = None
    fsm: str | None = None
    policy: str | None = None
    encoder: str | None = None
    overrides: tuple[str, ...] = ()  # --set

    def get_starcraft_flags(self) -> dict[str, object]:
        """Return the values of the flags that an experiment rejects."""
        return {
            "--option": self.option_overrides,
            "--controller": self.controller,
            "--policy": self.policy,
            "--encoder": self.encoder,
        }

    def to_load_arguments(self) -> dict[str, Any]:
        """Return the keyword arguments of `Hierarchy.load`."""
        from hbot.config import split_override

        return {
            "agent": self.agent or "options",
            "weights": self.weights,
            "options": common_options.parse_option_overrides(self.option_overrides),
            "controller": self.controller,
            "fsm": self.fsm,
            "policy": self.policy,
            "encoder": self.encoder,
            "settings": dict(map(split_override, self.overrides)),
        }

    def to_play_request(self, seeds: range, replay_directory: Path) -> "PlayRequest":
        """Return an experiment's request, with absolute paths because the `--fsm` file may call os.chdir."""
        from hbot import plugins
        from hbot.training.command_args import PlayRequest

        return PlayRequest(
            agent=self.agent,
            weights=self.weights.absolute() if self.weights and self.weights.exists() else self.weights,
            fsm=self.fsm and plugins.resolve_spec(self.fsm),
            overrides=self.overrides,
            games=len(seeds),
            seed=seeds.start,
            replays=replay_directory.absolute(),
        )


def add_agent_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Declare the flags, and pass their values to `command` as the one argument `agent_flags`."""

    @common_options.agent
    @click.option("--weights", type=common_options.PATH, metavar="DIR", help="The output of `hbot train`.")
    @common_options.option_overrides
    @common_options.controller
    @common_options.fsm
    @common_options.policy
    @common_options.encoder
    @common_options.overrides
    @functools.wraps(command)
    def wrapper(**arguments: Any) -> None:
        agent_flags = AgentFlags(**{field.name: arguments.pop(field.name) for field in fields(AgentFlags)})
        command(agent_flags=agent_flags, **arguments)

    return wrapper
