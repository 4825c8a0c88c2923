import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hbot.rl.returns import compute_gae, compute_smdp_return


def test_smdp_return_discounts_by_duration():
    reward, discount = compute_smdp_return(np.array([[1.0, 1], [0, 2], [0, 4]]), np.array([1, 3]), 0.5)
    assert (reward.tolist(), discount.tolist()) == ([1, 3], [0.5, 0.125])


@given(st.integers(0, 1000), st.integers(1, 6), st.integers(1, 4), st.floats(0, 1))
def test_gae_matches_reference_loops(seed, length, num_envs, gae_lambda):
    rng = np.random.default_rng(seed)
    rewards, values = rng.normal(size=(length, num_envs)), rng.normal(size=(length + 1, num_envs))
    discounts = rng.choice([0, 0.5, 0.9], (length, num_envs))
    advantages = compute_gae(rewards, discounts, values, gae_lambda)
    for env_index in range(num_envs):
        for start in range(length):
            expected, weight = 0, 1
            for t in range(start, length):
                expected += weight * (
                    rewards[t, env_index]
                    + discounts[t, env_index] * values[t + 1, env_index]
                    - values[t, env_index]
                )
                weight *= discounts[t, env_index] * gae_lambda
            assert advantages[start, env_index] == pytest.approx(expected)
