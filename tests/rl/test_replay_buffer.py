import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hbot.rl import frame_storage
from hbot.rl.replay_buffer import ReplayBuffer

STEP_STRATEGY = st.tuples(
    st.integers(0, 2), st.integers(-2, 2), st.sampled_from([0, 0.5, 1, 1, 1]), st.booleans()
)


def add_step(buffer, env_index, reward, discount, truncated=False, **obs):
    obs = {name: np.array([value]) for name, value in {"step_id": buffer.added_count, **obs}.items()}
    buffer.add(np.array([env_index]), obs, np.array([env_index]), [reward], [discount], np.array([truncated]))


def compute_reference_return(history, start, n_step):
    """Return the reward, the discount and the step to bootstrap from, by iterating over one environment."""
    env_steps = [step for step in range(start, len(history)) if history[step][0] == history[start][0]]
    total_reward, total_discount = 0, 1
    for offset, step in enumerate(env_steps):
        _, reward, discount, truncated = history[step]
        if offset == n_step or (discount and (truncated or step == env_steps[-1])):
            return total_reward, total_discount, step
        total_reward, total_discount = total_reward + total_discount * reward, total_discount * discount
        if discount == 0:
            return total_reward, 0, step
    raise AssertionError


@settings(derandomize=True, deadline=None)
@given(st.lists(STEP_STRATEGY, min_size=1, max_size=40), st.integers(1, 5), st.integers(3, 30))
def test_samples_match_reference_n_step_returns(history, n_step, capacity):
    buffer = ReplayBuffer(capacity)
    for step in history:
        add_step(buffer, *step)
    stored_ids = range(max(0, len(history) - capacity), len(history))
    sampleable_ids = {
        step for step in stored_ids if compute_reference_return(history, step, 1)[1:] != (1, step)
    }
    batch = buffer.sample(512, n_step, np.random.default_rng(0))
    assert (set(batch.step_ids) if batch else set()) == sampleable_ids
    for step in sampleable_ids:
        row = list(batch.step_ids).index(step)
        reward, discount, bootstrap_id = compute_reference_return(history, step, n_step)
        assert (batch.obs["step_id"][row], batch.actions[row]) == (step, history[step][0])
        assert (batch.rewards[row], batch.discounts[row]) == (reward, discount)
        assert batch.next_obs["step_id"][row] == bootstrap_id
        episode_return, final_discount, _ = compute_reference_return(history, step, len(history))
        np.testing.assert_allclose(
            batch.returns[row], np.nan if final_discount else episode_return, atol=1e-6
        )


def test_sampling_is_proportional_to_priority():
    buffer = ReplayBuffer(2)
    add_step(buffer, 0, 0, 0)
    add_step(buffer, 0, 0, 0)
    buffer.update_priorities(np.array([0]), np.array([0.25]))
    assert buffer.sample(4000, 1, np.random.default_rng(0)).step_ids.mean() == pytest.approx(0.8, abs=0.03)


@pytest.mark.parametrize(
    "max_uncompressed_bytes", [frame_storage.MAX_UNCOMPRESSED_BYTES, 0], ids=["uncompressed", "compressed"]
)
def test_frame_stacks_and_masks_round_trip(max_uncompressed_bytes, monkeypatch):
    monkeypatch.setattr(frame_storage, "MAX_UNCOMPRESSED_BYTES", max_uncompressed_bytes)
    rng, capacity = np.random.default_rng(0), 100
    storages = {
        "stack": frame_storage.FrameStorage(capacity, (4, 3, 2)),
        "mask": frame_storage.DeduplicatedStorage(capacity),
    }
    buffer, stacks, expected = ReplayBuffer(capacity, storages), np.zeros((2, 4, 3, 2), np.uint8), []
    for step in range(250):
        env_index, frame = step % 2, rng.integers(256, size=(1, 3, 2))
        stacks[env_index] = frame if rng.random() < 0.1 else np.concatenate([stacks[env_index, 1:], frame])
        expected.append((stacks[env_index].copy(), rng.random((3, 3)) < 0.5))
        add_step(buffer, env_index, 0, 0, stack=expected[-1][0], mask=expected[-1][1])
    batch = buffer.sample(300, 1, rng)
    for row, step in enumerate(batch.step_ids):
        stored_frame_count = min(4, (step - 150) // 2 + 1)  # Older frames were overwritten.
        np.testing.assert_array_equal(
            batch.obs["stack"][row, -stored_frame_count:], expected[step][0][-stored_frame_count:]
        )
        np.testing.assert_array_equal(batch.obs["mask"][row], expected[step][1])
