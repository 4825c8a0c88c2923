"""A policy with one hidden layer that the actor and the critic share."""

from torch import nn

import hbot


class TanhPolicy(hbot.Policy):
    def __init__(self, observation_space, action_space):
        super().__init__()
        self.encoder = nn.Sequential(nn.Linear(observation_space.shape[0], 64), nn.Tanh())
        self.actor = nn.Linear(64, action_space.n)
        self.critic = nn.Linear(64, 1)

    def compute_logits(self, obs):
        return self.actor(self.encoder(obs["features"]))

    def predict_values(self, obs):
        return self.critic(self.encoder(obs["features"]))[:, 0]
