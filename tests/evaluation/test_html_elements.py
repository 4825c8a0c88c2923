import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hbot.evaluation.estimates import estimate_mean
from hbot.evaluation.html_elements import compute_ticks, render_interval_plot


@given(st.lists(st.integers(-(10**7), 10**7).map(lambda value: value / 8), min_size=1))
def test_ticks_enclose_the_values(values):
    ticks = compute_ticks(values)
    assert 2 <= len(ticks) <= 7
    assert ticks[0] - 1e-6 <= min(values) and max(values) <= ticks[-1] + 1e-6


def test_interval_wider_than_the_scores_is_drawn_whole_on_a_labeled_axis():
    plot = render_interval_plot("Score", "mean", [("agent", estimate_mean([10, 20, 30]), [10, 20, 30])])
    positions = {text: float(x) for x, text in re.findall(r'<text x="(.*?)%" y="14">(.*?)<', plot)}
    start, width = map(float, re.search(r'<rect x="(.*?)%" width="(.*?)%"', plot).groups())
    scale = (positions["40"] - positions["0"]) / 40
    interval = [(x - positions["0"]) / scale for x in (start, start + width)]
    assert interval == pytest.approx([-4.84, 44.84], abs=0.05) and 0 < start < start + width < 100
    assert ">Score<" in plot and "95% interval</span>" in plot
