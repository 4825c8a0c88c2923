"""The fast encoder, whose input is the difference between the frames and the room's background."""

import math

import numpy as np
import torch
from torch import Tensor, nn

from hbot.experiments.montezuma.background_model import ROOM_COUNT
from hbot.rl.jit import compile_function
from hbot.rl.policy import TensorDict

PATCH_SIZE = 5
PATCH_FEATURE_COUNT = 32
WORD_SIZE = 8  # Bytes per comparison.


class PatchEncoder(nn.Module):
    """Subtracts the background, and applies one shared linear layer to each 5x5 patch."""

    def __init__(self, plane_count: int, shape: tuple[int, int], width: int) -> None:
        super().__init__()
        patch_count = math.prod(shape) // PATCH_SIZE**2
        # Without a bias, an empty patch maps to 0.
        self.patch = nn.Linear(plane_count * PATCH_SIZE**2, PATCH_FEATURE_COUNT, bias=False)
        self.join = nn.Linear(patch_count * PATCH_FEATURE_COUNT, width, bias=False)
        self.room = nn.Embedding(ROOM_COUNT, width)
        self.hidden = nn.Linear(width, width)
        nn.init.normal_(self.patch.weight, std=0.2)
        nn.init.normal_(self.join.weight, std=0.05)
        nn.init.zeros_(self.room.weight)
        # The flat index of each pixel of plane 0 in [patches, planes, PATCH_SIZE, PATCH_SIZE].
        row, column = np.indices(shape).reshape(2, -1)
        patch_index = row // PATCH_SIZE * (shape[1] // PATCH_SIZE) + column // PATCH_SIZE
        self._pixel_indices = (
            patch_index * self.patch.in_features + row % PATCH_SIZE * PATCH_SIZE + column % PATCH_SIZE
        )
        self._shape = (patch_count, self.patch.in_features)

    def forward(self, obs: TensorDict) -> Tensor:
        patches = self._build_patches_on_cpu(obs) if obs["frames"].is_cpu else build_patches(obs)
        hidden = self.join(self.patch(patches).relu_().flatten(1)) + self.room(obs["room"])
        return self.hidden(hidden.relu_()).relu_()

    def _build_patches_on_cpu(self, obs: TensorDict) -> Tensor:
        """Equals `build_patches`, but skips the pixels that equal the background."""
        stacks = obs["frames"].flatten(2).numpy()
        is_bf16 = torch.is_autocast_enabled("cpu")
        patches = torch.zeros(len(stacks), *self._shape, dtype=torch.bfloat16 if is_bf16 else torch.float32)
        value_table = (torch.arange(-255, 256) / 128).to(patches.dtype)
        integer_dtype = torch.int16 if is_bf16 else torch.int32  # NumPy has no bfloat16, so copy the bits.
        output_args = (
            self._pixel_indices,
            value_table.view(integer_dtype).numpy(),
            patches.flatten(1).view(integer_dtype).numpy(),
        )
        _write_patches(stacks, obs["background"].numpy(), 0, *output_args)
        if "mask" in obs:
            planes = obs["mask"].flatten(1).numpy()[:, None] * np.uint8(64)
            _write_patches(planes, np.zeros_like(planes[:, 0]), stacks.shape[1], *output_args)
        return patches


def build_patches(obs: TensorDict) -> Tensor:
    """Return the patches of the frames minus the background and of the mask: [B, patches, features]."""
    batch_size, _, height, width = obs["frames"].shape
    planes = (obs["frames"].float() - obs["background"].view(batch_size, 1, height, width)) / 128
    if "mask" in obs:
        planes = torch.cat([planes, obs["mask"][:, None] / 2], 1)
    blocks = planes.view(batch_size, -1, height // PATCH_SIZE, PATCH_SIZE, width // PATCH_SIZE, PATCH_SIZE)
    return blocks.permute(0, 2, 4, 1, 3, 5).flatten(3).flatten(1, 2)


@compile_function
def _write_patches(
    planes: np.ndarray,
    backgrounds: np.ndarray,
    first_plane: int,
    pixel_indices: np.ndarray,
    value_table: np.ndarray,
    out: np.ndarray,
) -> None:
    """Write `planes` [B, P, N] minus `backgrounds` [B, N] into the zeroed `out`, from `first_plane` on."""
    plane_words, background_words = planes.view(np.uint64), backgrounds.view(np.uint64)
    for row in range(len(planes)):
        for plane in range(planes.shape[1]):
            for word in range(background_words.shape[1]):
                if plane_words[row, plane, word] != background_words[row, word]:
                    for pixel in range(word * WORD_SIZE, (word + 1) * WORD_SIZE):
                        difference = np.int64(planes[row, plane, pixel]) - np.int64(backgrounds[row, pixel])
                        index = pixel_indices[pixel] + (first_plane + plane) * PATCH_SIZE**2
                        out[row, index] = value_table[255 + difference]
