import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from hbot.envs.montezuma import object_detection
from hbot.envs.montezuma.ale_env import NO_OP, AtariEnv, downsample
from hbot.envs.montezuma.settings import EmulatorSettings, NetworkSettings
from hbot.experiments.montezuma.background_model import BackgroundModel
from hbot.experiments.montezuma.default_state_machine import DefaultStateMachine
from hbot.experiments.montezuma.patch_encoder import PatchEncoder, build_patches
from hbot.rl.policy import to_tensors


@settings(derandomize=True, deadline=None, max_examples=30)
@given(arrays(np.uint8, (9, 11)), st.integers(1, 9), st.integers(1, 11))
def test_downsample_matches_block_means(image, height, width):
    for (y, x), value in np.ndenumerate(downsample(image, height, width)):
        block = image[y * 9 // height : (y + 1) * 9 // height, x * 11 // width : (x + 1) * 11 // width]
        assert value == int(block.sum()) // block.size


@pytest.mark.parametrize("is_bf16", [False, True])
def test_compiled_patches_match_unfold(is_bf16):
    rng = np.random.default_rng(0)
    background = rng.integers(256, size=(3, 1, 10, 20), dtype=np.uint8)
    frames = np.where(rng.random((3, 4, 10, 20)) < 0.1, rng.integers(256, size=(3, 4, 10, 20)), background)
    mask = rng.random((3, 10, 20)) < 0.1
    obs = {"frames": frames.astype(np.uint8), "background": background.reshape(3, -1), "mask": mask}
    encoder, inputs = PatchEncoder(5, (10, 20), 8), []
    encoder.patch.register_forward_pre_hook(lambda layer, args: inputs.extend(args))
    with torch.autocast("cpu", enabled=is_bf16):
        encoder(to_tensors(obs | {"room": np.zeros(3, int)}))
    planes = torch.tensor(np.concatenate([(frames - background) / 128, mask[:, None] / 2], axis=1))
    assert torch.equal(inputs[0].double(), torch.nn.functional.unfold(planes, 5, stride=5).transpose(1, 2))
    assert torch.equal(inputs[0].float(), build_patches(to_tensors(obs)))


def test_background_is_added_only_in_training():
    stacks = np.zeros((4, 4, 10, 10), np.uint8)
    stacks[1, :, 0, :3], stacks[2], stacks[3, -1] = 200, 50, 50
    background_model = BackgroundModel((10, 10))
    obs = background_model.observe(stacks)
    assert (obs["room"].tolist(), obs["background"].max(axis=1).tolist()) == ([0, 0, 1, 1], [0, 0, 50, 50])
    background_model.eval().observe(stacks + 7)
    assert background_model.room_count == 2


@pytest.mark.usefixtures("emulator")
def test_first_room_detections_overlap_default_masks():
    env = AtariEnv(EmulatorSettings(), NetworkSettings(), np.random.default_rng(0))
    expected_names = ["door", "door", "key", *["ladder"] * 3, "rope", "skull"]
    for _ in range(60):
        env.step(NO_OP)
        detections = object_detection.detect_objects(env.get_rgb_screen())
        assert sorted(detection.name for detection in detections) == expected_names
    for state, name in [("take the key", "key"), ("open the door", "door"), ("out to the rope", "rope")]:
        mask = DefaultStateMachine.table[state].mask(None)
        masked_names = [
            box.name for box in detections if mask[box.top : box.bottom, box.left : box.right].any()
        ]
        assert masked_names == [name]
