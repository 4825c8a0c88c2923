"""`hbot play StochasticMDP`."""

from collections.abc import Iterator

import numpy as np

from hbot.envs.mdp import NAME
from hbot.errors import HbotError
from hbot.experiments.mdp.agents import DEFAULTS, Networks
from hbot.experiments.mdp.training import reject_fsm
from hbot.training.command_args import EpisodeResult, PlayRequest
from hbot.training.trained_agent import TrainedAgent


def play(request: PlayRequest) -> Iterator[EpisodeResult]:
    """Play greedy episodes. They last a few steps, so no replay is written."""
    reject_fsm(request.fsm)
    if request.overrides:
        raise HbotError(f"playing {NAME} has no settings; leave out --set")
    trained = TrainedAgent(NAME, DEFAULTS, request.agent, request.weights)
    policy = trained.load(Networks(trained.settings)).tabulate_policy()
    for seed in range(request.seed, request.seed + request.games):
        yield EpisodeResult(
            trained.agent, "mdp", seed, policy.play_episode(np.random.default_rng(seed)), None
        )
