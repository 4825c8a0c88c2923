"""The Atari networks: an encoder of frames and mask, with a Q-value head or actor and critic heads."""

import numpy as np
import torch
from torch import Tensor, nn

from hbot.envs.montezuma.ale_env import FRAME_STACK_SIZE, get_action_set
from hbot.experiments.montezuma.background_model import BackgroundModel
from hbot.experiments.montezuma.patch_encoder import PatchEncoder
from hbot.experiments.montezuma.settings import AgentSettings, HierarchySettings
from hbot.rl.policy import Policy, TensorDict
from hbot.rl.sampling import RandomSource, compute_log_prob_and_entropy, sample_from_logits


class NatureEncoder(nn.Module):
    """The Nature DQN network without its output layer."""

    def __init__(self, channels: int, shape: tuple[int, int], width: int) -> None:
        super().__init__()
        layers = [nn.Conv2d(channels, 32, 8, 4), nn.Conv2d(32, 64, 4, 2), nn.Conv2d(64, 64, 3)]
        self.convolutions = nn.Sequential(*(module for layer in layers for module in (layer, nn.ReLU())))
        self.hidden = nn.Linear(self.convolutions(torch.zeros(1, channels, *shape)).numel(), width)

    def forward(self, obs: TensorDict) -> Tensor:
        channels = obs["frames"] / 255
        if "mask" in obs:
            channels = torch.cat([channels, obs["mask"][:, None]], 1)
        channels = channels.contiguous(memory_format=torch.channels_last)
        return self.hidden(self.convolutions(channels).flatten(1)).relu()


class FeatureExtractor(nn.Module):
    """The encoder that `network.kind` selects. It uses bfloat16 only in training on a CPU."""

    def __init__(self, agent_settings: AgentSettings) -> None:
        super().__init__()
        settings, has_mask = agent_settings.network, isinstance(agent_settings, HierarchySettings)
        encoder_class = PatchEncoder if settings.kind == "patch" else NatureEncoder
        self.encoder = encoder_class(FRAME_STACK_SIZE + has_mask, settings.frame_shape, settings.width)
        self.background_model = BackgroundModel(settings.frame_shape)
        self._uses_bf16 = settings.bf16 and getattr(torch.cpu, "_is_avx512_bf16_supported", bool)()

    def forward(self, obs: TensorDict) -> Tensor:
        with torch.autocast("cpu", enabled=self._uses_bf16 and self.training):
            return self.encoder(obs).float()


class QNetwork(nn.Module):
    """With the patch encoder the head is dueling: a state value plus each action's advantage."""

    def __init__(self, agent_settings: AgentSettings) -> None:
        super().__init__()
        self.features = FeatureExtractor(agent_settings)
        self._is_dueling = agent_settings.network.kind == "patch"
        self.head = nn.Linear(
            agent_settings.network.width, len(get_action_set(agent_settings.network)) + self._is_dueling
        )

    def forward(self, obs: TensorDict) -> Tensor:
        outputs = self.head(self.features(obs))
        if not self._is_dueling:
            return outputs
        value, advantages = outputs[:, :1], outputs[:, 1:]
        return value + advantages - advantages.mean(-1, keepdim=True)


class ActorCritic(Policy):
    supports_cuda = True

    def __init__(self, agent_settings: AgentSettings) -> None:
        super().__init__()
        self.features = FeatureExtractor(agent_settings)
        self.actor = nn.Linear(agent_settings.network.width, len(get_action_set(agent_settings.network)))
        self.critic = nn.Linear(agent_settings.network.width, 1)

    def sample_actions(self, obs: TensorDict, rng: RandomSource | None) -> np.ndarray:
        logits = self.actor(self.features(obs))
        return sample_from_logits(logits, None if rng is None else rng.random(len(logits)))

    def evaluate_actions(self, obs: TensorDict, actions: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        features = self.features(obs)
        return *compute_log_prob_and_entropy(self.actor(features), actions), self.critic(features)[:, 0]

    def predict_values(self, obs: TensorDict) -> Tensor:
        return self.critic(self.features(obs))[:, 0]
