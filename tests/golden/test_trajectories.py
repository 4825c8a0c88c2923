"""A seeded game repeats exactly, so a refactoring that changes behavior fails here."""

import json

import pytest

from tests.golden.trajectories import GOLDEN_PATH, list_cases, record_trajectory


@pytest.mark.parametrize("case", list_cases())
def test_game_matches_golden_trajectory(case):
    assert record_trajectory(case) == json.loads(GOLDEN_PATH.read_text())[case]
