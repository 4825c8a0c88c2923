import lzma
import os
import pickle
import tomllib

import numpy as np
import pytest
from s2clientprotocol import raw_pb2, sc2api_pb2
from sc2.ids.unit_typeid import UnitTypeId
from sc2.position import Point2

import hbot
from hbot.game import maps
from hbot.game.image_data import decode_image_data, encode_image_data
from hbot.launcher.capture_reader import MAX_CAPTURE_BYTES, Capture
from hbot.launcher.map_importer import import_capture
from hbot.sim.simulator import Simulator
from tests.helpers import CAPTURE, ROOT, assert_single_line_error, needs_capture, run_script

PLACEMENT_GRID = np.pad(np.ones((30, 30), bool), 1)
OBSTACLES = {
    UnitTypeId.UNBUILDABLEPLATESDESTRUCTIBLE: (20, 20),
    UnitTypeId.DESTRUCTIBLEROCK2X4VERTICAL: (25, 25),
    UnitTypeId.MINERALFIELD450: (20, 26.5),  # Under fog, so not in the pathing grid.
    UnitTypeId.RICHVESPENEGEYSER: (4.5, 26.5),
    UnitTypeId.XELNAGATOWER: (12, 26),
}


def build_capture():
    pathing_grid = PLACEMENT_GRID.copy()
    pathing_grid[24:26, 24:26] = False
    data, game_info = sc2api_pb2.ResponseData(), sc2api_pb2.ResponseGameInfo(map_name='A "quoted\\ name')
    data.units.add(unit_id=UnitTypeId.MINERALFIELD450.value, name="MineralField450")
    start_raw = game_info.start_raw
    start_raw.playable_area.p1.x = start_raw.playable_area.p1.y = 32
    start_raw.placement_grid.CopyFrom(encode_image_data(PLACEMENT_GRID))
    start_raw.pathing_grid.CopyFrom(encode_image_data(pathing_grid))
    start_raw.terrain_height.CopyFrom(encode_image_data(np.full((32, 32), 100)))
    observation, positions = (
        sc2api_pb2.ResponseObservation(),
        {UnitTypeId.COMMANDCENTER: (8.5, 8.5)} | OBSTACLES,
    )
    for tag, (unit_type, (x, y)) in enumerate(positions.items(), 1):
        alliance = raw_pb2.Neutral if unit_type in OBSTACLES else raw_pb2.Self
        observation.observation.raw_data.units.add(
            tag=tag, unit_type=unit_type.value, alliance=alliance, radius=1.125, pos={"x": x, "y": y}
        )
    return Capture(data, game_info, observation)


def write_capture_directory(directory, capture=None):
    for name, message in (capture or build_capture())._asdict().items():
        (directory / f"{name}.pb.xz").write_bytes(lzma.compress(message.SerializeToString()))


def pickle_capture(protocol=4):
    """Return a capture in the layout of python-sc2's test data."""
    data, game_info, observation = build_capture()
    messages = [sc2api_pb2.Response(data=data), sc2api_pb2.Response(game_info=game_info), observation]
    return pickle.dumps(messages, protocol)


def test_example_capture_imports_as_same_base(cli, tmp_path):
    assert cli("play", "BuildMarines", "--bot", ROOT / "examples" / "take_capture.py").returncode == 0
    assert cli("maps", "import", "capture", "--out", "again.toml").returncode == 0
    simulator = Simulator([maps.load_map("BuildMarines"), maps.load_map(tmp_path / "again.toml")], [0, 0])
    original_units, imported_units = (
        sorted(units[["unit_type", "order", "resource_amount"]].tolist())
        for units in simulator.get_units(simulator.all_env_indices)
    )
    assert imported_units == original_units
    original_grid, imported_grid = simulator.get_terrain_grid(simulator.all_env_indices)
    assert (imported_grid == original_grid).all()

    assert_single_line_error(cli("maps", "import", "capture", "--out", "again.toml"), "already exists")
    (tmp_path / "capture" / "game_info.pb.xz").write_bytes(lzma.compress(b""))
    assert_single_line_error(cli("maps", "import", "capture", "--out", "other.toml"), "capture")
    (tmp_path / "capture" / "data.pb.xz").write_bytes(b"cut")
    assert_single_line_error(cli("maps", "import", "capture", "--out", "other.toml"), "data.pb.xz is damaged")
    assert not (tmp_path / "other.toml").exists()


def test_obstacles_stay_in_placement_grid_and_block_building(cli, tmp_path):
    write_capture_directory(tmp_path)
    result = cli("maps", "import", tmp_path, "--out", "imported.toml")
    assert result.returncode == 0
    assert (
        result.stderr.count("Warning") == 1 and "at [25, 25] became indestructible terrain" in result.stderr
    )

    async def script(bot):
        yield
        assert (bot.game_info.placement_grid.data_numpy == PLACEMENT_GRID).all()
        expected_types = {*OBSTACLES, UnitTypeId.COMMANDCENTER} - {UnitTypeId.DESTRUCTIBLEROCK2X4VERTICAL}
        assert {unit.type_id for unit in bot.all_units} == expected_types
        positions = [Point2(position) for position in (*OBSTACLES.values(), (22, 20))]
        assert await bot.can_place(UnitTypeId.SUPPLYDEPOT, positions) == [False] * 5 + [True]
        assert [bot.in_pathing_grid(position) for position in positions] == [True] + [False] * 4 + [True]

    run_script(script, tmp_path / "imported.toml")


def test_destroying_diagonal_rocks_opens_their_passage(tmp_path):
    capture, (y, x) = build_capture(), np.indices((32, 32))
    is_passage, is_rock = abs(x + y - 31) <= 5, (abs(x - y) <= 3) & (abs(x - 15.5) < 5) & (abs(y - 15.5) < 5)
    pathing_grid = PLACEMENT_GRID & (is_passage | (abs(x - y) > 3)) & ~is_rock
    start_raw, units = capture.game_info.start_raw, capture.observation.observation.raw_data.units
    start_raw.pathing_grid.CopyFrom(encode_image_data(pathing_grid))
    start_raw.placement_grid.CopyFrom(encode_image_data(pathing_grid & (abs(x - y) > 4)))
    del units[1:]
    units[0].pos.x = 24.5
    rock_type = UnitTypeId.DESTRUCTIBLEROCKEX1DIAGONALHUGEBLUR
    units.add(tag=2, unit_type=rock_type.value, alliance=raw_pb2.Neutral, pos={"x": 16, "y": 16})
    write_capture_directory(tmp_path, capture)
    text, warnings = import_capture(tmp_path)
    (path := tmp_path / "Rocks.toml").write_text(text)
    assert not warnings

    async def script(bot):
        yield
        assert (bot.game_info.pathing_grid.data_numpy == pathing_grid)[:, :22].all()
        await bot.client.debug_kill_unit(bot.destructables.first)
        yield
        yield
        grid = bot.game_info.pathing_grid.data_numpy
        assert grid[is_rock & is_passage].all() and not grid[~is_rock & ~pathing_grid].any()

    run_script(script, path)


def test_named_capture_imports_as_same_text_as_directory(cli, tmp_path):
    write_capture_directory(tmp_path)
    expected = import_capture(tmp_path).toml
    for name in "game_info.pb.xz", "observation.pb.xz":
        (tmp_path / name).rename(tmp_path / f"Ladder.{name}")
    assert import_capture(tmp_path / "Ladder.game_info.pb.xz").toml == expected
    assert import_capture(tmp_path / "Ladder.observation.pb.xz").toml == expected
    assert_single_line_error(cli("maps", "import", tmp_path, "--out", "map.toml"), "Ladder.game_info.pb.xz")


@pytest.mark.parametrize("protocol", [3, 4, 5])
def test_pickled_capture_imports_as_same_text_as_directory(protocol, cli, tmp_path):
    write_capture_directory(tmp_path)
    (tmp_path / "Ladder.xz").write_bytes(lzma.compress(pickle_capture(protocol)))
    assert cli("maps", "import", tmp_path, "--out", "expected.toml").returncode == 0
    assert cli("maps", "import", "Ladder.xz", "--out", "actual.toml").returncode == 0
    text = (tmp_path / "actual.toml").read_text()
    assert text == (tmp_path / "expected.toml").read_text()
    assert tomllib.loads(text)["description"].startswith('A "quoted\\ name')
    assert f"#{'.' * 30}#" in text.splitlines() and "64" * 32 in text.splitlines()


class CreatesDirectory:
    def __reduce__(self):
        return os.mkdir, ("created",)


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (pickle.dumps([CreatesDirectory()] * 3), "mkdir', not to a protocol response"),
        (pickle.dumps([sc2api_pb2.Request()] * 3), "sc2api_pb2.Request', not to a protocol response"),
        (pickle.dumps([sc2api_pb2.Response()] * 3), "not a list of the data, game info and observation"),
        (pickle.dumps(["text"] * 200), "more than 128 pickle opcodes"),
        (pickle.dumps(("a", "b")), "opcode TUPLE2"),
        (pickle_capture()[:-40], "is not a python-sc2 capture"),
        (b"", "is not a python-sc2 capture"),
        (bytes(MAX_CAPTURE_BYTES + 1), "more than the limit of 16 MB"),
    ],
    ids=["function", "request", "layout", "length", "opcode", "truncated", "empty", "size"],
)
def test_invalid_pickle_is_rejected_without_side_effects(content, expected, cli, tmp_path):
    (path := tmp_path / "Invalid.xz").write_bytes(lzma.compress(content, preset=0))
    assert_single_line_error(cli("maps", "import", path, "--out", "map.toml"), str(path), expected)
    assert list(tmp_path.iterdir()) == [path]


@pytest.fixture
def ladder_map_path(cli, tmp_path):
    assert cli("maps", "import", CAPTURE, "--out", "ladder.toml").returncode == 0
    return tmp_path / "ladder.toml"


@needs_capture
def test_ladder_map_keeps_grids_ramps_and_expansions(ladder_map_path):
    content = lzma.decompress((CAPTURE / "game_info.pb.xz").read_bytes())
    start_raw = sc2api_pb2.ResponseGameInfo.FromString(content).start_raw
    expected, placement_grid = map(decode_image_data, (start_raw.pathing_grid, start_raw.placement_grid))

    async def script(bot):
        yield
        assert (bot.game_info.placement_grid.data_numpy == placement_grid).all()
        actual = bot.game_info.pathing_grid.data_numpy
        assert (actual == expected)[125:, :50].all()  # Elsewhere, the real grid omits units under fog.
        assert (actual <= expected).all()
        assert placement_grid[actual < expected].all()
        resource_area = 2 * len(bot.mineral_field) + 9 * len(bot.vespene_geyser)
        assert (actual < expected).sum() <= resource_area + 36 * len(bot.destructables)
        assert (bot.start_location, bot.enemy_start_locations) == ((33.5, 138.5), [(142.5, 33.5)])
        assert len(bot.expansion_locations_list) == 16
        assert len(bot.main_base_ramp.corner_depots) == 2
        assert await bot.client.query_pathing(bot.workers.first, bot.enemy_start_locations[0]) > 150

    run_script(script, ladder_map_path)


@needs_capture
def test_bundled_weights_generalize_to_ladder_map(ladder_map_path):
    assert hbot.play(hbot.HBot(), ladder_map_path).score >= 120
