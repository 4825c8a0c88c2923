import math

import numpy as np
import pytest

from hbot.evaluation.ratings import estimate_ratings


def test_three_wins_in_four_are_191_elo():
    first, second = estimate_ratings(np.array([[0, 3000], [1000, 0]]))
    assert first.mean - second.mean == pytest.approx(400 * math.log10(3), abs=0.1)
    assert first.mean + second.mean == pytest.approx(3000)
    difference_error = 400 / math.log(10) / math.sqrt(4000 * 0.75 * 0.25)
    assert first.interval[1] - first.mean == pytest.approx(1.96 * difference_error / 2, rel=0.01)


def test_undefeated_player_and_player_without_games_have_finite_ratings():
    winner, loser, absent = estimate_ratings(np.array([[0, 2, 0], [0, 0, 0], [0, 0, 0]]))
    assert 2000 > winner.mean > absent.mean > loser.mean > 1000
    assert np.diff(absent.interval) > np.diff(winner.interval)


def test_intervals_cover_the_true_ratings():
    rng, hits = np.random.default_rng(0), []
    for _ in range(60):
        ratings = rng.normal(0, 250, 6)
        ratings += 1500 - ratings.mean()
        wins = rng.binomial(6, 1 / (1 + 10 ** ((ratings - ratings[:, None]) / 400)))
        estimates = estimate_ratings(np.triu(wins, 1) + np.tril(6 - wins.T, -1))
        hits += [low < rating < high for rating, (_, (low, high)) in zip(ratings, estimates, strict=True)]
    assert 0.92 < np.mean(hits) < 0.99
