"""Loading a race's macro agent: a controller and the policy of the options."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np
import torch

from hbot.errors import HbotError, match_choice
from hbot.macro.candidates import CANDIDATE_FEATURES
from hbot.macro.catalog import FAMILIES, get_catalog
from hbot.macro.networks import ControllerNetwork, OptionNetwork
from hbot.macro.observation import GAME_FEATURES, OPTION_FEATURES, MacroObservation
from hbot.macro.player import CandidateSelector
from hbot.macro.scripted import ScriptedController, select_scripted_candidates
from hbot.rl.policy import to_tensors
from hbot.rl.sampling import RandomSource
from hbot.rl.vector_env import ArrayDict
from hbot.rl.weights import Weights, get_bundled_weights_directory

TASK = "Macro"
LEARNED, SCRIPTED = AGENTS = "options", "scripted"
CONTROLLER_NAME, OPTIONS_NAME = "controller", "options"  # In a manifest.


class MacroController(Protocol):
    def select_options(self, obs: MacroObservation, rng: RandomSource | None = None) -> np.ndarray:
        """Return one index into the catalog for each game, among `obs.is_selectable`."""


@dataclass(frozen=True)
class LearnedController:
    network: ControllerNetwork

    @torch.inference_mode()
    def select_options(self, obs: MacroObservation, rng: RandomSource | None = None) -> np.ndarray:
        """Without `rng`, take the most probable option."""
        if not obs.can_start.any():
            return np.zeros(len(obs.can_start), np.int64)
        arrays = obs.encode()
        columns = self.network.sample_actions(to_tensors(arrays), rng)
        return arrays["options"][np.arange(len(columns)), columns]


@dataclass(frozen=True)
class LearnedOptions:
    network: OptionNetwork

    def __call__(self, candidates: ArrayDict) -> np.ndarray:
        with torch.inference_mode():
            return self.network.sample_actions(to_tensors(candidates), None)


class MacroAgent(NamedTuple):
    race: str
    controller: MacroController
    select_candidates: CandidateSelector


def describe_inputs(race: str) -> dict[str, object]:
    """Return what a manifest records, so that weights for other inputs are rejected."""
    return {
        "task": TASK,
        "race": race,
        "option_names": get_catalog(race).names,
        "families": list(FAMILIES),
        "features": [*OPTION_FEATURES, *GAME_FEATURES, *CANDIDATE_FEATURES],
    }


def load_networks(race: str, directory: Path) -> tuple[ControllerNetwork, OptionNetwork]:
    weights = Weights(directory)
    metadata = weights.get_metadata(CONTROLLER_NAME)
    if metadata.get("task") != TASK or metadata.get("race") != race:
        raise HbotError(
            f"{directory} holds no {race} macro; give a directory from `hbot train {TASK} --race {race}`"
        )
    if any(metadata.get(key) != value for key, value in describe_inputs(race).items()):
        raise HbotError(f"{directory} was trained with other options or features; train it again")
    controller = weights.load(CONTROLLER_NAME, ControllerNetwork(len(get_catalog(race).options)))
    return controller, weights.load(OPTIONS_NAME, OptionNetwork())


def load_macro_agent(race: str, agent: str = LEARNED, weights: str | Path | None = None) -> MacroAgent:
    if match_choice(agent, AGENTS, "agent") == SCRIPTED:
        if weights is not None:
            raise HbotError("weights do not apply to the scripted agent; leave them out")
        return MacroAgent(race, ScriptedController(race), select_scripted_candidates)
    directory = get_bundled_weights_directory(TASK, race) if weights is None else Path(weights).expanduser()
    controller, options = load_networks(race, directory)
    return MacroAgent(race, LearnedController(controller), LearnedOptions(options))
