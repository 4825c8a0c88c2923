"""SC2OPT's option network: two convolutions, joined with the economy features, and a spatial head."""

import torch
from torch import Tensor, nn

from hbot.encoders import features
from hbot.encoders.economy_features import ECONOMY_FEATURE_NAMES
from hbot.game.maps import OptionSpec
from hbot.game.observation import CROP_SIZE
from hbot.policies.option_policy import Logits, OptionPolicy
from hbot.rl.policy import TensorDict
from hbot.rl.sampling import MASKED_LOGIT

CHANNEL_COUNT, HIDDEN_SIZE = 32, 256


class ConvPolicy(OptionPolicy):
    """The spatial head has one plane for each order's actor and one for its target."""

    extra_inputs, is_stochastic = ("features", "planes"), True
    supports_cuda = True

    def __init__(self, spec: OptionSpec) -> None:
        super().__init__()
        self._order_count = len(spec.orders)
        self.convolutions = nn.Sequential(
            *(nn.Conv2d(features.PLANE_COUNT, 16, 5, padding=2), nn.ReLU()),
            *(nn.Conv2d(16, CHANNEL_COUNT, 3, padding=1), nn.ReLU()),
        )
        input_size = CHANNEL_COUNT * CROP_SIZE**2 + len(ECONOMY_FEATURE_NAMES)
        self.hidden = nn.Sequential(nn.Linear(input_size, HIDDEN_SIZE), nn.ReLU())
        self.order_head = nn.Linear(HIDDEN_SIZE, 1 + self._order_count)
        self.spatial_head = nn.Conv2d(CHANNEL_COUNT, 2 * self._order_count, 1)

    def compute_logits(self, obs: TensorDict) -> Logits:
        feature_map = self.convolutions(obs["planes"] / features.QUANTIZATION_SCALE)
        spatial_logits, order_indices = self.spatial_head(feature_map).flatten(2), range(self._order_count)
        actor_logits = [_gather_logits(spatial_logits[:, 2 * i], obs, f"actors{i}") for i in order_indices]
        is_legal = [obs[f"actors{i}_mask"].any(1) for i in order_indices]
        order_mask = torch.stack([torch.ones_like(is_legal[0]), *is_legal], 1)
        order_logits = self.order_head(self.hidden(torch.cat([feature_map.flatten(1), obs["features"]], 1)))

        def compute_target_logits(order_index: int, rows: Tensor, actors: Tensor) -> Tensor:
            if f"targets{order_index}" not in obs:
                return feature_map.new_zeros(len(rows), 1)
            return _gather_logits(spatial_logits[:, 2 * order_index + 1], obs, f"targets{order_index}")[rows]

        return order_logits.masked_fill(~order_mask, MASKED_LOGIT), actor_logits, compute_target_logits


def _gather_logits(plane: Tensor, obs: TensorDict, key: str) -> Tensor:
    """Give each candidate in `obs[key]` the logit of the cell that it occupies."""
    offsets = (obs[key][..., -2:].long() - features.OFFSET_ORIGIN + 1) // features.OFFSET_SCALE
    cells = (offsets + CROP_SIZE // 2).clamp(0, CROP_SIZE - 1)
    logits = plane.gather(1, cells[..., 1] * CROP_SIZE + cells[..., 0])
    return logits.masked_fill(~obs[f"{key}_mask"], MASKED_LOGIT)
