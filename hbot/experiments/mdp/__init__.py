"""The stochastic MDP: hDQN with a learned meta-controller, compared with flat DQN."""

from hbot.envs.mdp import NAME
from hbot.experiments.mdp.evaluation import play
from hbot.experiments.mdp.training import train

__all__ = ["NAME", "play", "train"]
