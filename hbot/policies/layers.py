"""Layers that the policies share."""

from collections.abc import Sequence

import torch
from torch import nn

from hbot.encoders.economy_features import RARE_FEATURE_NAMES
from hbot.rl.policy import build_mlp

HIDDEN_SIZE = 64
SCORER_SIZE = 16


def build_feature_mlp(
    feature_names: Sequence[str], *layer_sizes: int, extra_inputs: int = 0
) -> nn.Sequential:
    """Rare features start with weight 0: training may never vary them, while a host's second base does."""
    mlp = build_mlp(len(feature_names) + extra_inputs, *layer_sizes)
    with torch.no_grad():
        next(mlp.parameters())[
            :, [i for i, name in enumerate(feature_names) if name in RARE_FEATURE_NAMES]
        ] = 0
    return mlp
