"""Montezuma's Revenge: hDQN with a state machine, and the flat agents that it is compared with."""

from hbot.envs.montezuma.ale_env import NAME
from hbot.experiments.montezuma.evaluation import play
from hbot.experiments.montezuma.training import train

__all__ = ["NAME", "play", "train"]
