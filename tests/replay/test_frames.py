import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from hbot.replay import frames, vlq
from hbot.replay.schema import MAX_MAGNITUDE, SchemaError

DETERMINISTIC = settings(derandomize=True, deadline=None, max_examples=60)


def test_vlq_matches_source_map_encoding():
    assert vlq.encode_integers(np.array([0, 1, -1, 15, 16, 123, 123456789])) == "ACDegB2HqxmvrH"


@DETERMINISTIC
@given(values=st.lists(st.integers(-2 * MAX_MAGNITUDE, 2 * MAX_MAGNITUDE)))
def test_vlq_round_trips(values):
    assert vlq.decode_integers(vlq.encode_integers(np.array(values, np.int64))).tolist() == values


@pytest.mark.parametrize("text", ["g", "A=", "\u00e9", "gggggggA"])
def test_malformed_vlq_is_rejected(text):
    with pytest.raises(SchemaError):
        vlq.decode_integers(text)


@DETERMINISTIC
@given(grids=st.lists(arrays(bool, (3, 5)), max_size=4))
def test_grid_changes_round_trip(grids):
    decoded = np.zeros((3, 5), bool)
    for grid in grids:
        frames.apply_grid_changes(decoded, frames.encode_grid_changes(grid != decoded))
        assert (decoded == grid).all()


field_values = st.sampled_from([0, 0, 0, 1, -40, MAX_MAGNITUDE])
unit_tables = st.dictionaries(
    st.sampled_from([1, 2, 3, 256, 900]), arrays(int, frames.COLUMN_COUNT - 1, elements=field_values)
)


@DETERMINISTIC
@given(tables=st.lists(unit_tables, max_size=5))
def test_unit_changes_round_trip(tables):
    encoder, decoder = frames.UnitTable(), frames.UnitTable()
    for table in tables:
        expected = {unit_id: (unit_id, *values.tolist()) for unit_id, values in table.items()}
        rows = np.array(list(expected.values()), np.int64).reshape(-1, frames.COLUMN_COUNT)
        decoder.apply_frame(encoder.encode_units(rows))
        assert decoder.get_units() == expected and encoder.encode_units(rows) == {}
