"""`hbot evaluate --record`: an agent's games as trajectories of a Gymnasium view, for imitation learning."""

import io
import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from sc2.bot_ai import BotAI

from hbot import file_io
from hbot.agents.controllers import ControllerOutput
from hbot.bot.agent_factory import AgentComponents
from hbot.bot.hierarchy import Hierarchy
from hbot.bot.mini_game_hierarchy import MiniGameHierarchy
from hbot.encoders.controller_observation import ControllerObservation
from hbot.encoders.economy_features import ECONOMY_FEATURE_NAMES, encode_economy
from hbot.encoders.observation_batch import ObservationBatch
from hbot.envs import action_labels
from hbot.envs.gym_batches import COMMANDS, OPTIONS, VIEWS, create_command_adapter
from hbot.envs.option_vector_env import MAX_IDLE_WAITS, OptionVectorEnv
from hbot.envs.space_adapters import OptionSpaceAdapter
from hbot.errors import HbotError, match_choice
from hbot.game.maps import FLAT, Map
from hbot.game.observation import GAME_STEP
from hbot.version import __version__

FORMAT, VERSION, MANIFEST = "hbot-trajectories", 1, "manifest.json"
BATCH_SIZES = {OPTIONS: 100, COMMANDS: 8}  # The commands of BuildMarines take 21 MB a game in memory.


class Recording(NamedTuple):
    directory: Path
    view: str


class Trajectory:
    """The steps of one game."""

    def __init__(self) -> None:
        self._rows: list[dict[str, Any]] = []
        self._waits_left = 0

    def add_step(self, game_loop: int, score: float, obs: Any, action_mask: np.ndarray, action: Any) -> None:
        parts = obs if isinstance(obs, dict) else {"": obs}
        row = {f"observations.{key}".rstrip("."): array.copy() for key, array in parts.items()}
        row |= {
            "action_masks": action_mask.copy(),
            "actions": action,
            "game_loops": game_loop,
            "scores": score,
        }
        self._rows.append(row)

    def add_decision(
        self, game_loop: int, score: float, obs: Any, action_mask: np.ndarray, action: int
    ) -> None:
        """Omit the decisions that the options view skips, since no option is available."""
        if self._waits_left and not action_mask[1:].any():
            self._waits_left -= 1
        else:
            self._waits_left = MAX_IDLE_WAITS
            self.add_step(game_loop, score, obs, action_mask, action)

    def save(self, directory: Path, seed: int, last_game_loop: int, score: float) -> None:
        arrays: dict[str, Any] = {key: np.array([row[key] for row in self._rows]) for key in self._rows[0]}
        arrays["rewards"] = np.diff(arrays.pop("scores"), append=score).astype(np.float64)
        arrays["durations"] = -(-np.diff(arrays["game_loops"], append=last_game_loop) // GAME_STEP)
        content = io.BytesIO()
        np.savez_compressed(content, **arrays)
        file_io.write_atomically(directory / f"game-{seed}.npz", content.getvalue())


class RecordingEnv(OptionVectorEnv):
    def __init__(self, maps: Sequence[Map], *args: Any) -> None:
        super().__init__(maps, *args)
        self.trajectories = [Trajectory() for _ in range(self.num_envs)]

    def save_trajectories(self, directory: Path, seeds: range) -> None:
        for index, score in enumerate(self.simulator.scores):
            self.trajectories[index].save(directory, seeds[index], self._game_loops[index], score)


class DecisionRecordingEnv(RecordingEnv):
    def __init__(self, maps: Sequence[Map], *args: Any) -> None:
        super().__init__(maps, *args)
        self._adapter = OptionSpaceAdapter(self.executor.options)

    def run_options(self, actions: np.ndarray, max_waits: int = 0) -> None:
        (observations, masks), scores = self._adapter.encode_observations(self), self.simulator.scores
        for index in np.flatnonzero(~self.simulator.terminated).tolist():
            self.trajectories[index].add_decision(
                self._game_loops[index], scores[index], observations[index], masks[index], actions[index]
            )
        super().run_options(actions, max_waits)


class CommandRecordingEnv(RecordingEnv):
    def __init__(self, maps: Sequence[Map], *args: Any) -> None:
        super().__init__(maps, *args)
        self._adapter, self._spec = create_command_adapter(maps[0]), maps[0].flat_option
        self._compiled_options = None  # The kernels would bypass `run_actions`.

    def run_actions(
        self, env_indices: np.ndarray, actions: np.ndarray, step_counts: np.ndarray | int
    ) -> None:
        simulator, (action_size,) = self.simulator, self._adapter.action_space.shape or ()
        for step in range(np.max(step_counts)):
            step_indices = env_indices[(step < step_counts) & ~simulator.terminated[env_indices]]
            (observations, masks), scores = self._adapter.encode_observations(self), simulator.scores
            batch = ObservationBatch(simulator, simulator.all_env_indices)
            labels = action_labels.encode_actions(batch, self._spec, actions, action_size)
            for index in step_indices.tolist():
                obs = {key: array[index] for key, array in observations.items()}
                self.trajectories[index].add_step(
                    self._game_loops[index], scores[index], obs, masks[index], labels[index]
                )
            super().run_actions(step_indices, actions, 1)
            actions = actions[:0]


ENV_CLASSES: dict[str, type[OptionVectorEnv]] = {OPTIONS: DecisionRecordingEnv, COMMANDS: CommandRecordingEnv}


def record_decisions(hierarchy: Hierarchy) -> Trajectory:
    """Return the trajectory that the next game of `hierarchy`, through python-sc2, will fill."""
    assert isinstance(hierarchy, MiniGameHierarchy)
    trajectory, select_option = Trajectory(), hierarchy.select_option

    async def select_and_record(bot: BotAI, obs: ControllerObservation) -> ControllerOutput:
        output, features = await select_option(bot, obs), encode_economy(obs.player_stats, obs.loops_left)
        trajectory.add_decision(
            bot.state.game_loop, bot.state.score.score, features[0], obs.action_mask[0], output.actions[0]
        )
        return output

    hierarchy.select_option = select_and_record  # type: ignore[method-assign]
    return trajectory


@contextmanager
def open_recording(
    directory: Path, view: str | None, game_map: Map, components: AgentComponents, seeds: range
) -> Iterator[Recording]:
    """Claim an empty directory with a manifest, which is marked as complete when the block ends."""
    view = _select_view(view, components)
    adapter = OptionSpaceAdapter(components.options) if view == OPTIONS else create_command_adapter(game_map)
    manifest = {
        **{"format": FORMAT, "version": VERSION, "hbot_version": __version__, "is_complete": False},
        **{"map": game_map.name, "agent": components.agent, "backend": "sim", "view": view},
        "action_names": adapter.action_names,
        "action_sizes": getattr(adapter.action_space, "nvec", np.array([len(adapter.action_names)])).tolist(),
        "feature_names": ()
        if view == COMMANDS and game_map.flat_option.is_per_unit
        else ECONOMY_FEATURE_NAMES,
        "first_seed": seeds[0],
        "game_count": len(seeds),
    }
    if any(file_io.ensure_writable_directory(directory).iterdir()):
        raise HbotError(f"{directory} is not empty; choose another directory for --record")
    file_io.write_new(directory / MANIFEST, json.dumps(manifest, indent=2).encode())
    try:
        yield Recording(directory, view)
    except BaseException:
        if not any(directory.glob("*.npz")):
            (directory / MANIFEST).unlink(missing_ok=True)
        raise
    file_io.write_atomically(
        directory / MANIFEST, json.dumps(manifest | {"is_complete": True}, indent=2).encode()
    )


def _select_view(view: str | None, components: AgentComponents) -> str:
    default_view = OPTIONS if len(components.options) > 1 else COMMANDS
    view = match_choice(default_view if view is None else str(view), VIEWS, "view to record")
    if view == COMMANDS and components.uses_python_sc2:
        raise HbotError(
            "the commands of python-sc2 code (a scripted option or a --controller) are outside the "
            "action space; record a learned agent, or add --record-view options"
        )
    if view == OPTIONS and components.options[0].spec.name == FLAT:
        raise HbotError(f"the {components.agent} agent has no options to record; use --record-view commands")
    return view
