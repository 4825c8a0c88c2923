"""Copying weights between two networks of one class whose named inputs or outputs differ."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import nn

from hbot.errors import HbotError

Names = Sequence[str]
_ROLES = ("features", "options")


@torch.no_grad()
def copy_weights_by_name(
    target: nn.Module,
    source: nn.Module,
    create_network: Callable[[Names, Names], nn.Module],
    target_names: tuple[Names, Names],
    source_names: tuple[Names, Names],
    allow_leading_inputs: bool = False,
) -> None:
    """The names are (features, actions). A new feature gets weight 0, so that it changes no output.

    The axes that the names index are those that grow in a network with one more name. With
    `allow_leading_inputs`, such an axis may start with entries that have no name.
    """
    features, actions = target_names
    with torch.random.fork_rng(devices=[]):
        probes = [
            create_network([*features, *features[-1:]], actions).state_dict(),
            create_network(features, [*actions, *actions[-1:]]).state_dict(),
        ]
    source_state, parameter_keys = source.state_dict(), dict(target.named_parameters())
    for key, tensor in target.state_dict().items():
        indices = [list(range(size)) for size in tensor.shape]
        source_indices = list(indices)
        for role, probe, names, old_names in zip(_ROLES, probes, target_names, source_names, strict=True):
            for axis, size in enumerate(tensor.shape):
                if probe[key].shape[axis] == size or list(names) == list(old_names):
                    continue
                offset = size - len(names)
                if probe[key].shape[axis] != size + 1 or (offset and not allow_leading_inputs):
                    raise HbotError(
                        f"cannot match axis {axis} of {type(target).__name__}.{key} to the new {role} "
                        "by name; set from_scratch=true"
                    )
                shared_names = [name for name in names if name in old_names]
                indices[axis], source_indices[axis] = (
                    [*range(offset), *(offset + order.index(name) for name in shared_names)]
                    for order in (names, old_names)
                )
                if role == "features" and axis > 0 and key in parameter_keys:  # A layer's input weights.
                    tensor.zero_()
        tensor[np.ix_(*indices)] = source_state[key][np.ix_(*source_indices)]
