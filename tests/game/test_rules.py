import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hbot.game.rules import get_footprint_origin, get_footprint_slices, snap_to_grid

COORDINATES = st.integers(-80, 160).map(lambda eighths: eighths / 8)
SIZES = st.integers(0, 6)


@pytest.mark.parametrize(
    ("center", "size", "expected"),
    [(3.5, 2, 3), (4.5, 2, 4), (4.4, 2, 3), (4, 3, 3), (5, 3, 4), (0.2, 5, -2)],
)
def test_footprint_origin_rounds_ties_up(center, size, expected):
    assert get_footprint_origin(center, size) == expected
    assert get_footprint_origin(np.full(2, center), np.full(2, size)).tolist() == [expected] * 2


@given(COORDINATES, COORDINATES, SIZES, SIZES)
def test_footprint_slices_select_cells_under_snapped_footprint(x, y, width, height):
    actual = np.zeros((10, 12), bool)
    actual[get_footprint_slices(x, y, width, height)] = True
    cell_y, cell_x = np.indices(actual.shape) + 0.5
    dx, dy = abs(cell_x - snap_to_grid(x, width)), abs(cell_y - snap_to_grid(y, height))
    assert (actual == (dx < width / 2) & (dy < height / 2)).all()
