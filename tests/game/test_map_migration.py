import copy
import dataclasses
import tomllib
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hbot.errors import HbotError
from hbot.game import maps
from hbot.game.map_migration import migrate_map
from tests.helpers import ROOT

SAMPLE_PATHS = sorted((ROOT / "tests" / "samples" / "maps-version-1").glob("*.toml"))
DOCUMENTS = [tomllib.loads(path.read_text()) for path in SAMPLE_PATHS]
MINIMAL_DOCUMENT = {"version": 1, "loops": 1, "units": [{"type": "Marine"}]}
ORDERS = [{"ability": "Move", "unit": "Marine"}]


def build_map(document):
    return maps.build_map(document, Path("Old.toml"))


def get_fields(game_map, *excluded):
    return {key: value for key, value in dataclasses.asdict(game_map).items() if key not in excluded}


@pytest.mark.parametrize("path", SAMPLE_PATHS, ids=lambda path: path.stem)
def test_version_1_sample_equals_bundled_map(path):
    actual, expected = maps.load_map(path), maps.load_map(path.stem)
    excluded = "path", "version", "official", "overrides"
    np.testing.assert_equal(get_fields(actual, *excluded), get_fields(expected, *excluded))
    assert expected.overrides.items() <= actual.overrides.items()


def test_version_1_keeps_its_balance_and_allows_everything():
    game_map = build_map(MINIMAL_DOCUMENT)
    [weapon] = game_map.tables.units["Baneling"]["weapons"]
    assert (weapon["damage"], weapon["bonus"]) == (20, {"Light": 15})
    assert game_map.allowed_unit_types is None and game_map.game_data is game_map.tables.record


def test_version_1_enemy_starts_omit_own_location():
    game_map = build_map(
        DOCUMENTS[SAMPLE_PATHS.index(SAMPLE_PATHS[0].with_stem("BuildMarines"))]
        | {"enemy_starts": [41.5, 30.5]}
    )
    assert game_map.start_locations == [(30.5, 27.5), (41.5, 30.5)]
    assert game_map.get_enemy_start_locations() == [(41.5, 30.5)]
    assert game_map.create_duel(0, ["Zerg", "Zerg"]).tables.units["Baneling"]["weapons"][0]["damage"] == 16


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"loops": 0}, "loops must be an integer"),
        ({"LOOPS": 2}, "LOOPS is given twice"),
        ({"lops": 2}, "lops is not a key here; the keys are version, loops, units"),
        ({"arena": [0, 0, 99, 99]}, "arena must be [left, bottom, right, top] inside size"),
        ({"ground": "terrain"}, "ground must be 64 rows"),
        ({"makes": ["area"]}, "makes has an unknown unit type 'area'"),
        ({"terrain": ""}, "terrain is a key of version 2; in version 1 it is ground"),
        ({"victory": "units"}, "victory is a key of version 2; convert the map"),
        ({"score": {"made": {"Marine": 0.5}}}, "score.made.Marine must be an integer"),
        ({"score": {"loops": 1}}, "score.loops is a top-level key; move loops above"),
        ({"score": 3}, "score must be a table, not 3"),
        ({"option": {"orders": ORDERS, "settle": 0}}, "option.settle must be an integer"),
        ({"option": {"orders": ORDERS, "costs": {"x": 1}}}, "option.costs.x is not a key"),
        ({"units": [3]}, "units must be a list"),
        ({"units": [{"type": "Nexus"}]}, "units[1].type has an unknown name 'Nexus'; choose from SCV"),
        ({"units": [{"type": "SCV", "owner": 2}]}, "units[1].owner is a key of version 2"),
        (
            {"units": [{"type": "SCV", "at": [0, 0]}]},
            "units[1].at has a SCV at [0, 0], which is outside the arena",
        ),
        (
            {"units": [{"type": "SCV", "at": [3, 3], "distance": 1}]},
            "units[1].at and within and distance exclude",
        ),
        ({"units": [{"type": "SCV", "joins": True}]}, "units[1].joins and regroups require a formation"),
        ({"units": [{"type": "SCV", "away": {"home": -1}}]}, "units[1].away.home must be a number"),
    ],
)
def test_version_1_error_names_version_1_keys(changes, expected):
    with pytest.raises(HbotError) as error:
        build_map(MINIMAL_DOCUMENT | changes)
    assert str(error.value).startswith(expected)


def test_version_1_document_requires_version():
    with pytest.raises(HbotError, match="version is missing"):
        build_map({"loops": 1, "units": [{"type": "Marine"}]})


def mutate_document(data, value):
    """Return `value` with keys in a random letter case, and a few values removed or replaced."""
    if isinstance(value, list):
        return [mutate_document(data, item) for item in value]
    if not isinstance(value, dict):
        return value
    table = {}
    for key, item in value.items():
        action = "keep" if key == "version" else data.choice(["keep"] * 60 + ["remove", "replace"])
        if action != "remove":
            item = (
                data.choice([0, -1, "x", [], [1, 2], {}, True])
                if action == "replace"
                else mutate_document(data, item)
            )
            table[data.choice([key, key.upper()])] = item
    return table


@given(st.sampled_from(DOCUMENTS), st.randoms(use_true_random=True))
def test_migrated_document_builds_same_map_or_fails_alike(document, generator):
    document = mutate_document(generator, document)
    original = copy.deepcopy(document)
    try:
        expected = build_map(document)
    except HbotError as error:
        assert "\n" not in str(error) and "max_game_loops" not in str(error) and "positions" not in str(error)
        with pytest.raises(HbotError):
            build_map(migrate_map(document))
    else:
        np.testing.assert_equal(
            get_fields(build_map(migrate_map(document)), "version"), get_fields(expected, "version")
        )
    assert document == original
