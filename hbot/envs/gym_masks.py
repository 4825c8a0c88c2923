"""Conversion of flat action masks to the form that Gymnasium's `Space.sample` takes."""

from collections.abc import Callable
from itertools import pairwise, starmap
from operator import itemgetter
from typing import Any

import numpy as np
from gymnasium import spaces


def create_mask_splitter(space: spaces.Space[Any]) -> Callable[[np.ndarray], Any]:
    """Its result splits a flat mask into a tuple for `MultiDiscrete`, and keeps that of `Discrete`."""
    if not isinstance(space, spaces.MultiDiscrete):
        return np.asarray
    if len(set(space.nvec.tolist())) == 1:
        return lambda mask: tuple(mask.reshape(len(space.nvec), -1))
    return itemgetter(*starmap(slice, pairwise([0, *space.nvec.cumsum().tolist()])))


class FlatMaskMultiDiscrete(spaces.MultiDiscrete):
    """Also samples under one row of a batch's flat masks, so that a step builds no tuple for each game."""

    def sample(self, mask: Any = None, probability: Any = None) -> Any:
        if isinstance(mask, np.ndarray):
            mask = create_mask_splitter(self)(mask.astype(np.int8))
        return super().sample(mask, probability)
