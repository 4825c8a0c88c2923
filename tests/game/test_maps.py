import json
import pickle
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from hbot.errors import HbotError
from hbot.game import maps, unit_types
from hbot.game.image_data import decode_image_data, encode_image_data
from hbot.game.rules import PATHABLE, PLACEABLE
from hbot.game.terrain import format_terrain_rows
from hbot.replay.format import load_replay
from hbot.sim.simulator import Simulator
from tests.helpers import ROOT, write_map

MAP_TEXT = maps.get_bundled_maps()["BuildSupply"].read_text()
MINIMAL_DOCUMENT = {"version": 2, "max_game_loops": 1, "units": [{"type": "Marine"}]}


def get_initial_state(game_map):
    simulator = Simulator([game_map], [7])
    units = simulator.get_units(simulator.all_env_indices).tolist()
    return units, game_map.max_game_loops, game_map.points_per_created


def get_load_error(path):
    with pytest.raises(HbotError) as error:
        maps.load_map(path)
    message = str(error.value)
    assert message.startswith(str(path)) and "\n" not in message
    return message


def write_channels_map(directory, channels, base="BuildMarines"):
    return write_map(directory, 100, ("[score]", f"channels = {channels}\n[score]"), base=base)


@pytest.mark.parametrize("name", maps.get_bundled_maps())
def test_bundled_map_name_is_case_insensitive(name):
    game_map = maps.load_map(name.upper())
    assert game_map.name == name
    assert game_map.options or name == "Macro"  # Its options come from the game data.


@pytest.mark.parametrize(
    "text",
    [MAP_TEXT.replace("\n", "\r\n"), "\ufeff" + MAP_TEXT, MAP_TEXT.upper().replace("TRUE", "true")],
    ids=["crlf", "bom", "upper"],
)
def test_line_endings_bom_and_case_do_not_change_map(text, tmp_path):
    (path := tmp_path / "Variant.toml").write_bytes(text.encode())
    assert get_initial_state(maps.load_map(path)) == get_initial_state(maps.load_map("BuildSupply"))


def test_single_position_and_integral_floats_are_accepted(tmp_path):
    path = write_map(tmp_path, 14400, ("[[30.5, 27.5]]", "[30.5, 27.5]"), ("[64, 64]", "[64.0, 64.0]"))
    assert get_initial_state(maps.load_map(path)) == get_initial_state(maps.load_map("BuildMarines"))


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("version = 2", "version = 3", "newer hbot"),
        ("version = 2", "", "version is missing"),
        ("loops = 100", "loops = true", "max_game_loops must be an integer from 1 to 524288, not True"),
        ("loops = 100", "loops = 100\nMax_Game_Loops = 5", "Max_Game_Loops is given twice"),
        ("minerals = 50", "mineral = 50", "mineral is not a key"),
        ("minerals = 50", '"a\\nb" = 50', "'a\\nb' is not a key"),
        (
            "minerals = 50",
            "minerals = nan",
            "minerals must be a number from 0 to 1e+06, or a list of 2 values",
        ),
        ("minerals = 50", "minerals = [9, 1]", "minerals must be [minimum, maximum], not [9, 1]"),
        ("minerals = 50", "fog = 1", "fog must be true or false, not 1"),
        ("minerals = 50", 'terrain = "..."', "terrain must be 64 rows"),
        ("minerals = 50", 'weights = "Other"', "weights has an unknown name 'Other'; choose from"),
        (
            "[64, 64]",
            "[64000, 64]",
            "size must be a list of 2 values, each an integer from 8 to 256, not [64000",
        ),
        ("[64, 64]", "[64.5, 64]", "each an integer"),
        ("[64, 64]", "[40, 40]", "inside size = [40, 40], not [20, 19, 46, 37]"),
        ('["VariedBases"]', str(["VariedBases"] * 33), "variants must be a list of up to 32 values"),
        ("Marine = 1", "Marine = 0.5", "score.created.Marine must be an integer from -1000 to 1000, not 0.5"),
        ("Marine = 1", "Roatch = 1", "score.created has an unknown unit type 'roatch'; did you mean Roach?"),
        ('"CommandCenter"', '"Nexos"', "units[2].type has an unknown unit type 'Nexos'; did you mean Nexus?"),
        ("[[30.5, 27.5]]", "[[3, 3]]", "outside the playable_area"),
        ("mirror_x = 29.8", "count = 200", "the limit is 2048"),
        ("mirror_x = 29.8", "distance = 3", "units[3].positions and area and distance exclude each other"),
        ("mirror_x = 29.8", "angle = [0, 9]", "requires distance"),
        ("mirror_x = 29.8", "gather = true", "gather and gather_at exclude each other"),
        ("mirror_x = 29.8", "use_previous_anchor = true", "require a formation"),
        ("mirror_x = 29.8", "builder = true", "only for structures that an SCV builds, not for SCV"),
        ("mirror_x = 29.8", 'when = "waves"', "units[3].when must be 'start'"),
        ("mirror_x = 29.8", "min_distance = 3", "units[3].min_distance must be a table, not 3"),
        ("mirror_x = 29.8", "progress = 0.5", "only for structures that a worker builds, not for SCV"),
        ("mirror_x = 29.8", "owner = 3", "units[3].owner must be an integer from 1 to 2, not 3"),
        (
            "mirror_x = 29.8",
            "chance = 1",
            "units[3].chance is a key of version 1; in version 2 it is probability",
        ),
        ('"MineralField"', '"MineralField"\nowner = 1', "owner = 1 does not apply to MineralField"),
        ("version = 2", "version = true", "version must be an integer from 1 to 2, not True"),
        ("minerals = 50", 'victory = "score"', "victory has an unknown name 'score'"),
        ("minerals = 50", 'generator = "ladder"', "size and generator exclude each other"),
        ("minerals = 50", "generator_seed = 1", "generator_seed requires generator"),
        ("minerals = 50", "overrides.Marine.health = 0", "overrides.Marine.health must be a number above 0"),
        ("minerals = 50", "overrides.Marin.health = 1", "overrides has an unknown unit type 'marin'"),
        ("minerals = 50", "overrides.Marine = 1", "overrides.Marine must be a table, not 1"),
        ("[score]", "[score", "not valid TOML"),
    ],
)
def test_invalid_map_error_names_file_key_and_value(old, new, expected, tmp_path):
    assert expected in get_load_error(write_map(tmp_path, 100, (old, new)))


@pytest.mark.parametrize(
    ("order", "expected"),
    [
        ('ability = "TrainSCV", unit = "SCV"', "unit has an unknown name 'SCV'; choose from CommandCenter"),
        ('ability = "TrainSCV"', "unit is missing"),
        ('ability = "Gather", unit = "SCV"', "target is missing; choose from"),
        ('ability = "TrainMarine", unit = "Barracks", target = "SCV"', "target = 'SCV' does not apply"),
    ],
)
def test_invalid_order_is_rejected(order, expected, tmp_path):
    path = write_map(tmp_path, 100, ('ability = "TrainSCV", unit = "CommandCenter"', order), base="BuildSCV")
    assert f"option.orders[1].{expected}" in get_load_error(path)


@pytest.mark.parametrize(
    ("anchor", "table_name"),
    [("[score]", "score"), ("[option]", "option"), ('type = "CommandCenter"', "units[1]")],
)
@pytest.mark.parametrize("key", ["version", "max_game_loops", "Size", "minerals", "options"])
def test_top_level_key_inside_table_gets_hint(anchor, table_name, key, tmp_path):
    text = re.sub(rf"(?im)^{key} = .*", "", MAP_TEXT).replace(anchor, f"{anchor}\n{key} = 1")
    (path := tmp_path / "Misplaced.toml").write_text(text)
    assert f"{table_name}.{key} is a top-level key; move {key} above" in get_load_error(path)


def test_top_level_keys_match_documentation(tmp_path):
    message = get_load_error(write_map(tmp_path, 100, ("version = 2", "version = 2\nunknown = 1")))
    section = (ROOT / "docs" / "maps.md").read_text().partition("## The map")[2].partition("\n## ")[0]
    expected = {*re.findall(r"(?m)^\| `(\w+)`", section), "official", "overrides", "score", "units", "option"}
    assert set(message.partition("the keys are ")[2].split(", ")) == expected


def test_owner_defaults_to_player_1_or_neutral():
    units = [{"type": "stalker"}, {"type": "Marine", "owner": 2}, {"type": "RichVespeneGeyser"}]
    game_map = maps.build_map(MINIMAL_DOCUMENT | {"units": units, "victory": "Units"}, Path("Owners.toml"))
    names = [game_map.tables.unit_type_names[unit_type] for unit_type in game_map.spawns["unit_type"]]
    assert (names, game_map.spawns["owner"].tolist()) == (
        ["Stalker", "Marine", "RichVespeneGeyser"],
        [1, 2, 0],
    )
    assert game_map.observed_spawns["unit_type"].tolist() == [
        unit_types.OTHER,
        unit_types.OTHER,
        unit_types.GEYSER,
    ]
    assert game_map.seats_two_players and not game_map.supports_duel
    assert not maps.load_map("DefeatRoaches").supports_two_players


def test_game_data_has_only_allowed_products_and_is_built_lazily():
    game_map = maps.load_map("BuildMarines")
    assert not {"tables", "game_data"} & {*vars(game_map)}
    tables, rows = game_map.tables, game_map.game_data[0]["unit_types"]
    abilities = {tables.ability_names[ability] for ability in rows["abilities"].flat}
    assert {"BARRACKSTRAIN_MARINE", "MORPH_SUPPLYDEPOT_LOWER", "MORPH_SUPPLYDEPOT_RAISE"} <= abilities
    assert abilities.isdisjoint(
        {"UPGRADETOORBITAL_ORBITALCOMMAND", "BUILD_REACTOR_BARRACKS", "TERRANBUILD_REFINERY"}
    )
    assert "game_data" not in vars(pickle.loads(pickle.dumps(game_map)))


def test_variants_of_either_version_keep_their_own_unit_values(tmp_path):
    write_map(tmp_path, 100, ("[score]", "[overrides.scv]\nhealth = 90\n[score]"), name="Strong")
    shutil.copy(ROOT / "tests" / "samples" / "maps-version-1" / "VariedBases.toml", tmp_path / "Old.toml")
    game_map = maps.load_map(
        write_map(tmp_path, 100, ('"VariedBases"', '"Strong.toml", "Old.toml", "Melee"'))
    )
    simulator = Simulator([game_map, *game_map.variants], range(4))
    units = simulator.get_units(simulator.all_env_indices)
    assert [{*row["health"][row["unit_type"] == unit_types.SCV]} for row in units] == [{45}, {90}, {45}, {45}]


@pytest.mark.parametrize(
    ("size", "expected"), [([102, 77], (80, 102)), ([255, 255], (256, 255)), ([20, 10], (10, 20))]
)
def test_grid_is_padded_to_whole_bytes(size, expected):
    terrain = maps.build_map(MINIMAL_DOCUMENT | {"size": size}, Path("Odd.toml")).terrain
    assert terrain.cells.shape == terrain.heights.shape == terrain.placement_grid.shape == expected
    assert (
        terrain.playable_area == (1, 1, size[0] - 1, size[1] - 1) and not terrain.cells[size[1] - 1 :].any()
    )


def test_option_without_orders_is_rejected():
    with pytest.raises(HbotError, match=r"option\.orders must be from 1 to \d+ .* not 0"):
        maps.build_map(MINIMAL_DOCUMENT | {"option": {"orders": []}}, Path("Empty.toml"))


def test_minerals_statistic_is_valid_in_step_penalties(tmp_path):
    path = write_map(
        tmp_path, 100, ("[option]", "[option]\nstep_penalties = { minerals = 2 }"), base="BuildSCV"
    )
    assert maps.load_map(path).option.step_penalties == (("minerals", 2),)


def test_option_table_with_options_list_is_rejected(tmp_path):
    path = write_map(tmp_path, 100, ("[score]", 'options = ["BuildSupply"]\n[score]'), base="BuildSCV")
    assert "options and the [option] table exclude each other" in get_load_error(path)


@pytest.mark.parametrize("name", ["Wait", "controller", "flat", "a=b", " a"])
def test_unusable_option_name_is_rejected(name, tmp_path):
    assert "rename the file" in get_load_error(write_map(tmp_path, 100, base="BuildSCV", name=name))


def test_channels_are_case_insensitive_and_default_to_main(tmp_path):
    path = write_channels_map(tmp_path, '{ Army = ["expandarmy", "BuildBarracks"], MAIN = ["BuildSCV"] }')
    assert [spec.channel for spec in maps.load_map(path).options] == ["main"] * 3 + ["army"] * 2


@pytest.mark.parametrize("entry", ["my raid.v2", "My Raid.v2.toml"])
def test_channel_lists_user_option_by_name_or_file(entry, tmp_path):
    write_map(tmp_path, 100, base="DefeatRoaches", name="My Raid.v2")
    channels = f'channels = {{ army = ["{entry}"] }}\n[score]'
    path = write_map(tmp_path, 100, ('"ExpandArmy"', '"My Raid.v2.toml"'), ("[score]", channels))
    assert [spec.channel for spec in maps.load_map(path).options] == ["main"] * 4 + ["army"]


@pytest.mark.parametrize(
    ("channels", "expected"),
    [
        ('["BuildSCV"]', "channels must be a table, not ['BuildSCV']"),
        ('{ army = "BuildSCV" }', "channels.army must be a list of up to 32 values, each a quoted string"),
        (
            '{ army = ["Fight"] }',
            "channels.army has an unknown name 'Fight'; choose from AssignSCV, BuildSCV",
        ),
        ('{ a = ["BuildSCV"], b = ["buildscv"] }', "channels lists BuildSCV under a and b; keep one"),
        ("{ army = [], Army = [] }", "channels.Army is given twice"),
        ('{ "" = ["BuildSCV"] }', "channels.'' is blank"),
        ('{ options = ["BuildSCV"] }', "channels.options is a top-level key"),
    ],
)
def test_invalid_channels_are_rejected_at_load(channels, expected, tmp_path):
    assert expected in get_load_error(write_channels_map(tmp_path, channels))


def test_channels_without_options_are_rejected():
    with pytest.raises(HbotError, match="channels requires options"):
        maps.build_map(MINIMAL_DOCUMENT | {"channels": {"army": ["Fight"]}}, Path("Empty.toml"))


def test_map_with_punctuated_name_trains_plays_and_accepts_option(cli, tmp_path):
    name = "My Raid (1).v2"
    path = write_map(tmp_path, 64, base="MoveToBeacon", name=name)
    settings = ["micro.total_timesteps=32", "micro.num_envs=2", "micro.num_steps=8", "num_eval_episodes=1"]
    result = cli("train", path, "--workers=1", *(f"--set={setting}" for setting in settings))
    assert result.returncode == 0, result.stderr
    [run_directory] = (tmp_path / "runs").iterdir()
    (tmp_path / "idle.py").write_text(
        "import hbot\nclass Idle(hbot.Option):\n    async def step(self, bot):\n        return True\n"
    )
    for arguments in ("--weights", run_directory), ("--option", f"{name}=idle.py"):
        result = cli("play", path, *arguments, "--json")
        assert result.returncode == 0, result.stderr
        replay = load_replay(Path(json.loads(result.stdout)["replays"][0]))
        assert replay.map == name
        assert replay.players[0].options == [{"name": name, "scripted": arguments[0] == "--option"}]
    assert cli("report", run_directory).returncode == 0


TOML_VALUES = st.sampled_from(
    ["0", "-1", "1e9", "nan", "[]", "[1, 2]", "[[1]]", '"x"', "true", "{}", "[{}]", "0.5", "3"]
)


@given(st.lists(st.tuples(st.integers(0, MAP_TEXT.count("\n") - 1), TOML_VALUES), min_size=1, max_size=3))
def test_mutated_map_plays_or_raises_single_line_error(tmp_path_factory, edits):
    lines = MAP_TEXT.splitlines()
    for index, value in edits:
        lines[index] = f"{lines[index].partition('=')[0]}= {value}" if "=" in lines[index] else ""
    (path := tmp_path_factory.mktemp("map") / "Edited.toml").write_text("\n".join(lines))
    try:
        simulator = Simulator([maps.load_map(path)], [0])
    except HbotError as error:
        assert str(error).startswith(str(path)) and "\n" not in str(error)
    else:
        simulator.advance(simulator.all_env_indices, maps.MAX_LOOPS)
        assert simulator.terminated.all()


@given(arrays(np.uint8, (8, 16), elements=st.sampled_from([0, PATHABLE, PATHABLE | PLACEABLE])))
def test_terrain_round_trips_through_text_and_image(cells):
    document = MINIMAL_DOCUMENT | {"size": [16, 8], "terrain": "\n".join(format_terrain_rows(cells))}
    terrain = maps.build_map(document, Path("Terrain.toml")).terrain
    assert (terrain.cells[1:-1, 1:-1] == cells[1:-1, 1:-1]).all()
    assert (decode_image_data(encode_image_data(cells)) == cells).all()
    assert (decode_image_data(encode_image_data(cells > 0)) == (cells > 0)).all()
