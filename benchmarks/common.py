"""The maps, seeds and agents that several benchmarks share."""

from pathlib import Path

import numpy as np
import torch

import hbot
from hbot.agents import model_loading
from hbot.agents.controllers import BatchedController
from hbot.agents.options import BatchedOption
from hbot.agents.scripted_controllers import BuildOrder, create_scripted_controller
from hbot.game import maps
from hbot.rl.weights import Weights

torch.set_num_threads(1)
FIRST_SEED = 1000
BUILD_MARINES = maps.load_map("BuildMarines")
MINI_GAMES = [
    name for name in maps.get_bundled_maps() if maps.load_map(name).official and name != BUILD_MARINES.name
]


def load_learned_options() -> list[BatchedOption]:
    weights = model_loading.open_weights(BUILD_MARINES, None)
    return [model_loading.load_option(weights, BUILD_MARINES, spec) for spec in BUILD_MARINES.options]


def create_scripted_agent(plan: BuildOrder) -> BatchedController:
    return create_scripted_controller([spec.name for spec in BUILD_MARINES.options], plan)


def evaluate_held_out(run: Path) -> np.ndarray:
    """Return the scores of 100 games of BuildMarines with the weights of `run`."""
    weights = Weights(run)
    is_flat = maps.FLAT in weights
    is_control = not is_flat and weights.get_metadata(model_loading.CONTROLLER).get("random_options")
    settings = {"options": "random"} if is_control else {}
    return play_games(maps.FLAT if is_flat else "options", settings, run)


def play_games(agent: str, settings: dict[str, str], weights: Path | None = None) -> np.ndarray:
    result = hbot.evaluate(
        BUILD_MARINES.name, agent=agent, weights=weights, settings=settings, games=100, seed=FIRST_SEED
    )
    return np.array(result.scores)
