"""The macro of one race in a batch of games: observations in, commands out."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np

from hbot.errors import match_choice
from hbot.game.observation import ACTION
from hbot.game.player_view import PlayerView
from hbot.macro.candidates import CANDIDATE_FEATURES, MAX_CANDIDATES, Candidate, CandidateLister
from hbot.macro.catalog import CHRONO_BOOST, FAMILIES, get_catalog
from hbot.macro.goal import Goal
from hbot.macro.memory import MacroMemory
from hbot.macro.observation import MacroObservation
from hbot.rl.sampling import CounterRng
from hbot.rl.vector_env import ArrayDict

STEP_LOOPS = 16
MAX_COMMANDS_PER_STEP = 6
RETRY_LOOPS = 64  # For an option that found no command.

CandidateSelector = Callable[[ArrayDict], np.ndarray]
"""Returns one index for each row of `encode_candidates`."""


class MacroPlayer:
    """A step repeats `observe`, the controller's choice and `create_actions` until there is no command."""

    def __init__(self, race: str, num_envs: int, select_candidates: CandidateSelector) -> None:
        self.catalog, self.select_candidates = get_catalog(race), select_candidates
        self.memory = MacroMemory(self.catalog, num_envs)
        self._is_enabled = np.ones(len(self.catalog.options), bool)
        abilities = self.catalog.ability_data
        self._cooldown_by_api_id = dict(abilities[["api_id", "cooldown"]][abilities["cooldown"] > 0].tolist())

    def start_game(self, view: PlayerView, row: int, goal: Goal) -> None:
        self.memory.start_game(view, row)
        self.set_goal(int(view.players["env_index"][row]), goal)

    def set_goal(self, env_index: int, goal: Goal) -> None:
        """Raises HbotError if the goal is impossible for this race."""
        self.memory.set_goal(env_index, goal)

    def disable_options(self, names: Iterable[str]) -> None:
        """Disable exactly these options and families."""
        self._is_enabled[:] = True
        for name in names:
            name = match_choice(name, dict.fromkeys([*FAMILIES, *self.catalog.names[1:]]), "option")
            self._is_enabled &= [name not in (option.name, option.family) for option in self.catalog.options]

    def observe(self, view: PlayerView) -> MacroObservation:
        return MacroObservation(self.catalog, self.memory, view, self._is_enabled)

    def list_candidates(self, obs: MacroObservation, options: np.ndarray) -> dict[int, list[Candidate]]:
        """Return the candidates of each row whose option can start and has any."""
        candidates_by_row = {}
        for row in obs.can_start[np.arange(len(options)), options].nonzero()[0].tolist():
            if candidates := CandidateLister(obs, row).list_candidates(int(options[row])):
                candidates_by_row[row] = candidates
            else:
                self.postpone_option(obs, row, options[row])
        return candidates_by_row

    def postpone_option(self, obs: MacroObservation, row: int, option: int) -> None:
        player = obs.view.players[row]
        self.memory.retry_loops[player["env_index"], option] = player["game_loop"] + RETRY_LOOPS

    def create_actions(self, obs: MacroObservation, options: np.ndarray) -> np.ndarray:
        """Return at most one row of `ACTION` for each game. Waiting, or saving for an option, gives none."""
        return self.select_actions(obs, options, self.list_candidates(obs, options))

    def select_actions(
        self, obs: MacroObservation, options: np.ndarray, candidates_by_row: dict[int, list[Candidate]]
    ) -> np.ndarray:
        choices = dict.fromkeys(candidates_by_row, 0)
        if rows := [row for row, candidates in candidates_by_row.items() if len(candidates) > 1]:
            families = [self.catalog.options[options[row]].family for row in rows]
            encoded = encode_candidates(families, [candidates_by_row[row] for row in rows])
            choices |= zip(rows, self.select_candidates(encoded).tolist(), strict=True)
        actions = []
        for row, choice in choices.items():
            candidate, player = candidates_by_row[row][choice], obs.view.players[row]
            env_index = int(player["env_index"])
            self.memory.has_built_gas[env_index] |= options[row] == self.catalog.gas
            if self.catalog.options[options[row]].family == CHRONO_BOOST:
                self.postpone_option(obs, row, options[row])  # The buff shows only in the next step.
            if cooldown := self._cooldown_by_api_id.get(candidate.ability):
                self.memory.ready_loops[env_index][candidate.unit] = player["game_loop"] + cooldown
            actions.append(format_action(env_index, candidate))
        return np.array(actions, ACTION)


def create_rng(obs: MacroObservation, seeds: np.ndarray, command_indices: np.ndarray | int) -> CounterRng:
    """Return the controller's random numbers, which are the same for a game alone and in any batch."""
    return CounterRng(seeds, obs.view.players["game_loop"] * MAX_COMMANDS_PER_STEP + command_indices, 0)


def format_action(env_index: int, candidate: Candidate) -> tuple[float, ...]:
    return env_index, candidate.ability, candidate.unit, candidate.target, candidate.x, candidate.y, 0


def encode_candidates(families: Sequence[str], candidate_lists: Sequence[list[Candidate]]) -> ArrayDict:
    features = np.zeros((len(families), MAX_CANDIDATES, len(CANDIDATE_FEATURES)), np.float32)
    for row, candidates in zip(features, candidate_lists, strict=True):
        row[: len(candidates)] = [candidate.features for candidate in candidates]
    return {
        "families": np.array([FAMILIES.index(family) for family in families]),
        "features": features,
        "action_mask": np.arange(MAX_CANDIDATES)
        < np.array([[len(candidates)] for candidates in candidate_lists]),
    }
