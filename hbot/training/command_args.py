"""The arguments that `hbot play` and `hbot train` pass to a task, and the results that it reports."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING, NamedTuple

from hbot.config import reject_arguments

if TYPE_CHECKING:
    from hbot.agents.model_loading import EncoderSource, PolicySource
    from hbot.bot.option import OptionSource

DEFAULT_RACE = "Terran"


@dataclass(frozen=True)
class PlayRequest:
    """The flags of `hbot play`. None is a flag that was not given."""

    agent: str | None = None
    weights: Path | None = None
    fsm: str | None = None
    overrides: tuple[str, ...] = ()  # --set
    games: int = 1
    seed: int = 0
    replays: Path = Path("replays")


class EpisodeResult(NamedTuple):
    """One finished episode."""

    agent: str
    backend: str
    seed: int
    score: float
    replay: Path | None
    outcome: str = ""  # Victory, Defeat or Tie; empty outside StarCraft
    rejected_actions: Mapping[str, int] = MappingProxyType({})  # Counts by ability name


@dataclass(frozen=True)
class TrainRequest:
    """The arguments of `hbot.train`. None is one that was not given, which a resumed run fills in."""

    output_directory: Path  # Writable, and empty unless `resume` is set.
    command: str  # The equivalent command line, for the manifest.
    agent: str | None = None
    weights: Path | None = None
    fsm: str | None = None
    config: str | None = None
    overrides: tuple[str, ...] = ()  # --set
    seed: int | None = None
    workers: int | None = None
    resume: bool = False
    only: str | None = None
    option_overrides: Mapping[str, "OptionSource"] = field(default_factory=dict)  # --option
    backend: str | None = None
    ray: str | None = None
    device: str | None = None
    policy: "PolicySource | None" = None
    encoder: "EncoderSource | None" = None
    race: str | None = None

    def reject_customization(self, task: str) -> None:
        """For a task whose agent has fixed parts, and trains only in the simulator."""
        flags = {
            "--policy": self.policy is not None,
            "--encoder": self.encoder is not None,
            "--fsm": self.fsm,
            "--option": self.option_overrides,
            "--only": self.only,
            "--backend sc2": self.backend == "sc2",
        }
        reject_arguments(flags, task)


class Progress(NamedTuple):
    """The progress of one stage of a run. Each stage has a line in the display."""

    stage: str
    step_count: int
    budget: int
    note: str = ""


ProgressCallback = Callable[[Progress], None]
