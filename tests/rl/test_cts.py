import math
from collections import Counter, defaultdict

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from hbot.rl import cts


class ReferenceNode:
    """The textbook recursive form of context tree switching, with a weight for each of two experts."""

    def __init__(self):
        self.counts, self.children = Counter(), defaultdict(ReferenceNode)
        self.stay_weight = self.split_weight = 0.5

    def estimate_probability(self, level):
        return (self.counts[level] + 1 / 8) / (self.counts.total() + 1)

    def compute_probability(self, context, level):
        if not context:
            return self.estimate_probability(level)
        child_probability = self.children[context[0]].compute_probability(context[1:], level)
        return (
            self.stay_weight * self.estimate_probability(level) + self.split_weight * child_probability
        ) / (self.stay_weight + self.split_weight)

    def update(self, context, level, switch_rate):
        if context:
            child = self.children[context[0]]
            stay_weight, split_weight = (
                self.stay_weight * self.estimate_probability(level),
                self.split_weight * child.compute_probability(context[1:], level),
            )
            self.stay_weight, self.split_weight = (
                (1 - switch_rate) * stay_weight + switch_rate * split_weight,
                (1 - switch_rate) * split_weight + switch_rate * stay_weight,
            )
            child.update(context[1:], level, switch_rate)
        self.counts[level] += 1


def iter_reference_gains(frames):
    trees = defaultdict(ReferenceNode)
    for frame_count, frame in enumerate(frames, start=1):
        pixels, gain = dict(np.ndenumerate(frame)), 0
        for (y, x), level in pixels.items():
            context = [
                pixels.get(position, 0)
                for position in ((y, x - 1), (y - 1, x), (y - 1, x - 1), (y - 1, x + 1))
            ]
            before = trees[y, x].compute_probability(context, level)
            trees[y, x].update(context, level, switch_rate=1 / (frame_count + 1))
            gain += math.log(trees[y, x].compute_probability(context, level) / before)
        yield gain


def sample_frames(count, shape):
    return np.random.default_rng(0).integers(cts.GRAY_LEVEL_COUNT, size=(count, *shape), dtype=np.uint8)


@settings(derandomize=True, deadline=None, max_examples=50)
@given(
    arrays(
        np.uint8,
        st.tuples(st.integers(1, 20), st.integers(1, 4), st.integers(1, 5)),
        elements=st.integers(0, 7),
    )
)
def test_prediction_gains_match_reference(frames):
    assert cts.DensityModel(frames.shape[1:]).update_frames(frames) == pytest.approx(
        list(iter_reference_gains(frames))
    )


def test_bonus_decreases_with_visits_and_is_high_for_novel_frame():
    repeated_frame, novel_frame = sample_frames(2, (6, 6))
    bonuses = cts.compute_exploration_bonus(
        cts.DensityModel((6, 6)).update_frames(np.stack([repeated_frame] * 300 + [novel_frame])), 0.05
    )
    assert (np.diff(bonuses[:-1]) < 0).all()
    assert bonuses[-1] > 50 * bonuses[-2]


def test_bonus_matches_pseudo_count_formula():
    gains = np.array([math.log(1 + 1 / 3.99), 1e6, -1])
    assert cts.compute_exploration_bonus(gains, 0.05) == pytest.approx([0.025, 0.5, 0], abs=1e-6)


def test_restored_model_gives_identical_gains():
    frames, original, restored = sample_frames(20, (3, 4)), cts.DensityModel((3, 4)), cts.DensityModel((3, 4))
    original.update_frames(frames[:10])
    restored.load_state_dict(original.state_dict())
    assert restored.update_frames(frames[10:]).tolist() == original.update_frames(frames[10:]).tolist()


def test_model_updates_after_all_nodes_are_allocated(monkeypatch):
    monkeypatch.setattr(cts, "NODES_PER_PIXEL", 2)
    model = cts.DensityModel((3, 3))
    assert (model.update_frames(sample_frames(30, (3, 3))) > 0).all()
    assert len(model.state_dict()["nodes"]) == 18


def test_out_of_range_level_or_node_index_is_rejected():
    model = cts.DensityModel((2, 2))
    with pytest.raises(ValueError, match="below 8"):
        model.update_frames(np.full((1, 2, 2), 8, np.uint8))
    state = model.state_dict()
    state["children"][0, 0] = 10**6
    with pytest.raises(ValueError, match="outside"):
        model.load_state_dict(state)
