import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from hbot.rl.sampling import CounterRng, sample_categorical, sample_valid_action

SAMPLE_COUNT = 4000
INDICES, ZEROS = np.arange(SAMPLE_COUNT), np.zeros(SAMPLE_COUNT, int)
seed_counter_pairs = st.lists(
    st.tuples(st.integers(0, 2**63 - 1), st.integers(0, 10**6)), min_size=1, max_size=6
)


@pytest.mark.parametrize(
    ("seeds", "counters", "size"),
    [
        (INDICES, ZEROS, SAMPLE_COUNT),
        (ZEROS, INDICES, SAMPLE_COUNT),
        (ZEROS[:1], ZEROS[:1], (1, SAMPLE_COUNT)),
    ],
    ids=["seeds", "counters", "columns"],
)
def test_samples_are_uniform_and_serially_uncorrelated(seeds, counters, size):
    samples = CounterRng(seeds, counters, 0).random(size).ravel()
    assert 0 <= samples.min() <= samples.max() < 1
    assert stats.kstest(samples, "uniform").pvalue > 0.001
    assert abs(np.corrcoef(samples[:-1], samples[1:])[0, 1]) < 0.05


@settings(derandomize=True, deadline=None, max_examples=30)
@given(seed_counter_pairs, st.integers(1, 5), st.integers(0, 5))
def test_row_is_independent_of_batch_composition_and_padding(pairs, width, padding):
    seeds, counters = np.array(pairs).T
    batch_rng = CounterRng(seeds, counters, 3)
    calls = [batch_rng.random((len(seeds), width + padding)) for _ in range(2)]
    for row in range(len(seeds)):
        single_rng = CounterRng(seeds[[row]], counters[[row]], 3)
        for samples in calls:
            assert single_rng.random((1, width))[0].tolist() == samples[row, :width].tolist()


def test_seeds_counters_streams_and_calls_give_distinct_samples():
    seeds, counters = np.indices((20, 20)).reshape(2, -1)
    rngs = [CounterRng(seeds, counters, stream) for stream in range(3)]
    samples = np.array([rng.random((len(seeds), 4)) for rng in rngs for _ in range(3)])
    assert len(np.unique(samples)) == samples.size


def test_size_must_start_with_seed_count():
    with pytest.raises(ValueError, match="size=3 must start with the number of seeds, 2"):
        CounterRng(ZEROS[:2], ZEROS[:2], 0).random(3)


def test_categorical_frequencies_match_weights():
    indices = sample_categorical(np.tile([0, 1, 0, 3, 0], (SAMPLE_COUNT, 1)), INDICES / SAMPLE_COUNT)
    assert np.bincount(indices, minlength=5).tolist() == [0, 1000, 0, 3000, 0]


def test_empty_mask_samples_action_zero():
    mask = np.array([[False, False, False], [False, False, True]])
    assert sample_valid_action(mask, np.array([0.5, 0.0])).tolist() == [0, 2]
