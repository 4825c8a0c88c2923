import dataclasses
import gzip
import json
import math
import subprocess
import sys
import tracemalloc
from pathlib import Path
from unittest.mock import Mock, patch

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from hbot.errors import HbotError
from hbot.replay import analysis, data_export, gif_export, html_export, schema, terminal, vlq
from hbot.replay import format as replay_file
from hbot.replay.format import Player, Replay, load_replay, save_replay
from hbot.replay.frames import COLUMN_COUNT, GameState, UnitTable, downsample_frames, encode_grid_changes
from hbot.replay.schema import FrameStats, Unit
from tests.replay.recording import get_state

SAMPLE = Path(__file__).with_name("version-1.hbot")
SAMPLE_JSON = gzip.decompress(SAMPLE.read_bytes())
DUEL_SAMPLE = SAMPLE.with_name("version-2.hbot")
DUEL_JSON = gzip.decompress(DUEL_SAMPLE.read_bytes())
DETERMINISTIC = settings(derandomize=True, suppress_health_check=list(HealthCheck), deadline=None)

names = st.text(max_size=80)
loops = st.integers(0, 10_000)
integers_in_range = st.integers(-schema.MAX_MAGNITUDE, schema.MAX_MAGNITUDE)
json_values = st.recursive(
    st.none()
    | st.booleans()
    | st.integers(-2, 300)
    | integers_in_range
    | st.integers()
    | st.floats()
    | names
    | st.text("ABCDEGIgh/", max_size=12),
    lambda children: st.lists(children, max_size=3) | st.dictionaries(names, children, max_size=3),
    max_leaves=4,
)


@st.composite
def players(draw):
    player = Player(draw(names), draw(names), draw(st.sampled_from(["", "Victory", "Defeat", "Tie"])))
    player.options = [{"name": name, "scripted": True} for name in draw(st.lists(names, max_size=3))]
    player.upgrades = [{"loop": loop, "name": "Blink"} for loop in draw(st.lists(loops, max_size=2))]
    player.channels = ["economy", "army"]
    for loop in sorted(draw(st.lists(loops, max_size=5))):
        choice, channel = draw(st.integers(0, len(player.options))), draw(st.integers(0, 1))
        player.decisions.append({"loop": loop, "choice": choice, "channel": channel})
    return player


@st.composite
def replays(draw):
    width, height = draw(st.integers(1, 40)), draw(st.integers(1, 40))
    sizes, values = st.integers(0, schema.MAX_FOOTPRINT_SIZE), st.integers(0, 400) | integers_in_range
    unit_type_data = st.fixed_dictionaries(
        {
            "name": names,
            "radius": st.floats(0, 9),
            "width": sizes,
            "height": sizes,
            "is_structure": st.booleans(),
        }
    )
    player_list = draw(st.lists(players(), min_size=1, max_size=2))
    replay = Replay(draw(names), "sim", draw(st.integers(0, 2**32 - 1)), player_list, error=draw(names))
    replay.playable_area, replay.terrain = [0, 0, width, height], ["." * width] * height
    replay.heights = [draw(st.binary(min_size=width, max_size=width)).hex()] * height
    replay.unit_types, replay.abilities, replay.effects = (
        {"1": draw(unit_type_data)},
        {"1": draw(names)},
        {"1": ""},
    )
    references = {"id": st.integers(1, 6), "unit_type": st.just(1), "buff_set": st.just(0)}
    references |= {"owner": st.integers(0, 2), "ability": st.integers(0, 1)}
    rows = st.lists(
        st.tuples(*(references.get(name, values) for name in Unit._fields)),
        max_size=3,
        unique_by=lambda row: row[0],
    )
    stats = st.lists(values, min_size=len(FrameStats._fields), max_size=len(FrameStats._fields))
    state = GameState(replay.terrain, len(player_list))
    for loop in sorted(draw(st.sets(loops, min_size=1, max_size=9))):
        frame = {"loop": loop, "stats": [draw(stats) for _ in player_list]}
        frame |= state.units.encode_units(np.array(draw(rows), np.int64).reshape(-1, COLUMN_COUNT))
        if known_ids := np.flatnonzero(state.units.rows[:, 0]).tolist():
            ids = st.sampled_from(known_ids)
            frame["shots"] = draw(st.lists(st.tuples(loops, ids, ids | st.just(0)).map(list), max_size=2))
            frame["deaths"] = draw(st.lists(st.tuples(loops, ids).map(list), max_size=2))
        frame["effects"] = [[1, 0, draw(values), draw(values), draw(sizes)]]
        frame["creep"] = encode_grid_changes(draw(arrays(bool, state.creep.shape)))
        frame["visibility"] = [
            encode_grid_changes(draw(arrays(bool, grid.shape))) for grid in state.visibility
        ]
        replay.frames.append(frame)
    return replay


def write_replay_file(directory, content):
    (directory / "game.hbot").write_bytes(content)
    return directory / "game.hbot"


def get_load_error(path):
    with pytest.raises(HbotError) as raised:
        load_replay(path)
    assert str(path) in str(raised.value) and str(raised.value).isprintable()
    return str(raised.value)


def assert_all_outputs_render(replay):
    assert html_export.export_html(replay) and data_export.export_csv(replay)
    # Encoding images takes most of the time, and does not depend on what they show.
    with patch.multiple(gif_export, GifEncoder=Mock(), IMAGE_WIDTH=96):
        assert gif_export.export_gif(replay)
    assert terminal.render_map(replay, get_state(replay), 80, 24) and terminal.format_status(replay)
    assert json.loads(data_export.export_json(replay), parse_constant=pytest.fail)["seed"] == replay.seed


def downsample(replay):
    return dataclasses.replace(
        replay, frames=downsample_frames(replay.frames, replay.terrain, len(replay.players))
    )


def get_states_by_loop(replay):
    state, states_by_loop = GameState(replay.terrain, len(replay.players)), {}
    for frame in replay.frames:
        state.apply_frame(frame)
        grids = [grid.tobytes() for grid in (state.creep, *state.visibility)]
        states_by_loop[frame["loop"]] = state.units.get_units(), grids, frame["stats"], frame.get("effects")
    return states_by_loop


def get_error_after_change(sample_json, change, directory):
    content = gzip.compress(json.dumps(json.loads(sample_json) | change).encode())
    return get_load_error(write_replay_file(directory, content))


def test_version_1_sample_opens():
    replay = load_replay(SAMPLE)
    [player] = replay.players
    assert (replay.map, player.score, replay.backend_label, len(replay.frames)) == (
        "Yard",
        2,
        "real game",
        21,
    )
    assert [entry.name for entry in analysis.get_build_orders(replay)[1]] == [
        "SupplyDepot",
        "Marine",
        "Marine",
    ]
    assert analysis.find_decision(player.decisions, 35)["mask"] == 0
    assert_all_outputs_render(replay)


def test_version_2_sample_opens(duel):
    replay = load_replay(DUEL_SAMPLE)
    assert replay.players == duel.players and get_states_by_loop(replay) == get_states_by_loop(duel)
    assert_all_outputs_render(replay)


@pytest.mark.parametrize("path", [SAMPLE, DUEL_SAMPLE], ids=["version 1", "version 2"])
def test_unknown_keys_are_ignored(path, tmp_path):
    document = json.loads(gzip.decompress(path.read_bytes()))
    for entry in document, *document.get("players", ()):
        entry["comment"] = 1
    content = gzip.compress(json.dumps(document).encode())
    assert load_replay(write_replay_file(tmp_path, content)) == load_replay(path)


@settings(DETERMINISTIC, max_examples=20)
@given(replay=replays())
def test_saved_replay_round_trips_and_renders(replay, tmp_path):
    path = save_replay(replay, tmp_path)
    assert path.parent == tmp_path and load_replay(path) == replay
    assert_all_outputs_render(replay)


@settings(DETERMINISTIC, max_examples=40)
@given(replay=replays())
def test_downsampling_preserves_remaining_frames_and_all_events(replay, tmp_path):
    downsampled = load_replay(save_replay(downsample(replay), tmp_path))
    states = get_states_by_loop(replay)
    assert get_states_by_loop(downsampled) == {
        loop: states[loop] for loop in [*list(states)[::2], max(states)]
    }
    for key in "shots", "deaths":
        expected, actual = (
            [event for frame in source.frames for event in frame.get(key, ())]
            for source in (replay, downsampled)
        )
        assert actual == expected


def test_oversized_replay_is_saved_with_fewer_frames(replay, tmp_path, monkeypatch):
    monkeypatch.setattr(replay_file, "MAX_BYTES", len(replay_file._encode_json(replay)) - 300)
    loaded = load_replay(save_replay(replay, tmp_path))
    assert 2 < len(loaded.frames) < len(replay.frames)
    assert get_states_by_loop(loaded)[320] == get_states_by_loop(replay)[320]


def test_non_finite_values_are_dropped(replay, tmp_path):
    replay.players[0].decisions[0]["value"] = math.nan
    first, second, *_ = load_replay(save_replay(replay, tmp_path)).players[0].decisions
    assert "value" not in first and second["value"] == 0.32


def test_saving_twice_keeps_both_files(replay, tmp_path):
    assert save_replay(replay, tmp_path) != save_replay(replay, tmp_path)


def test_truncated_file_is_rejected(tmp_path):
    compressed = SAMPLE.read_bytes()
    for length in (*range(2, len(compressed), 7), len(compressed) - 1):
        assert "truncated" in get_load_error(write_replay_file(tmp_path, compressed[:length]))


@settings(DETERMINISTIC, max_examples=200)
@given(byte_index=st.integers(10, len(SAMPLE.read_bytes()) - 1), bit=st.integers(0, 7))
def test_flipped_bit_is_rejected_or_has_no_effect(byte_index, bit, tmp_path):
    compressed = bytearray(SAMPLE.read_bytes())
    compressed[byte_index] ^= 1 << bit
    try:
        assert load_replay(write_replay_file(tmp_path, compressed)) == load_replay(SAMPLE)
    except HbotError as error:
        assert "corrupt" in str(error)


@pytest.mark.parametrize("sample_json", [SAMPLE_JSON, DUEL_JSON], ids=["version 1", "version 2"])
@settings(DETERMINISTIC, max_examples=200)
@given(data=st.data())
def test_mutated_document_is_rejected_or_renders(sample_json, data, tmp_path):
    container = document = json.loads(sample_json)
    while True:
        key = data.draw(
            st.sampled_from(list(container) if isinstance(container, dict) else range(len(container)))
        )
        if not (isinstance(container[key], dict | list) and container[key] and data.draw(st.integers(0, 5))):
            break
        container = container[key]
    if isinstance(text := container[key], str) and text and data.draw(st.booleans()):
        index = data.draw(st.integers(0, len(text) - 1))
        container[key] = text[:index] + data.draw(st.text("ABDIg/", max_size=2)) + text[index + 1 :]
    elif data.draw(st.integers(0, 5)):
        container[key] = data.draw(json_values)
    else:
        del container[key]
    path = write_replay_file(tmp_path, gzip.compress(json.dumps(document).encode(), 1))
    try:
        replay = load_replay(path)
    except HbotError:
        get_load_error(path)
    else:
        assert_all_outputs_render(replay)


@pytest.mark.parametrize(
    ("change", "expected_message"),
    [
        ({"version": 3, "frames": "of another shape"}, "newer hbot"),
        ({"format": "hbot-weights"}, "not an hbot replay"),
        ({"score": math.inf}, "`$.players[0].score`"),
        ({"seed": True}, "`$.seed`"),
        ({"frames": []}, "`$.frames`"),
        ({"frames": json.loads(SAMPLE_JSON)["frames"][::-1]}, "not sorted"),
        ({"arena": [0, 0, 25, 5]}, "outside the map"),
        ({"ground": ["..", "."]}, "`terrain`"),
        ({"kinds": {}}, "`unit_types`"),
        ({"abilities": {}}, "`abilities`"),
        ({"options": []}, "`options`"),
        ({"masks": []}, "`masks`"),
        ({"\ud800": 0}, "unpaired surrogate"),
        ({"masks": [{"left": 0, "bottom": 0, "rows": ["01", "0"]}]}, "`masks` has rows"),
        ({"ground": ["..\n"]}, "`$.terrain[0]`"),
        ({"backend": "\x1b[2J\ud800"}, "`$.backend`"),
        ({"kinds": {"\x1b[2J\ud800": {}}}, "missing required field `name`"),
        (
            {"frames": [{"loop": 0, "totals": [0] * 6, "units": [[0] * 11], "gone": []}]},
            ".frames[0].units[0]`",
        ),
        ({"options": [{"name": "", "hand_written": True}] * 513}, "length <= 512"),
        ({"decisions": [{"loop": 0, "choice": 0, "probabilities": []}]}, "`decisions[0].probabilities`"),
    ],
)
def test_error_names_invalid_key_of_version_1(change, expected_message, tmp_path):
    assert expected_message in get_error_after_change(SAMPLE_JSON, change, tmp_path)


def change_frame(**changes):
    return {"frames": [json.loads(DUEL_JSON)["frames"][0] | changes]}


def change_unit(**fields):
    return change_frame(
        **UnitTable().encode_units(np.array([Unit(1, 0, 0, unit_type=48)._replace(**fields)]))
    )


def encode_vlq(*values):
    return vlq.encode_integers(np.array(values))


@pytest.mark.parametrize(
    ("change", "expected_message"),
    [
        ({"players": []}, "`$.players`"),
        ({"players": [vars(Player("bot"))] * 3}, "`$.players`"),
        (
            {"players": [vars(Player("bot", decisions=[{"loop": 0, "choice": 0, "channel": 1}]))]},
            "`channels`",
        ),
        ({"players": [vars(Player("bot", goals=[{"loop": 0, "text": "", "channel": 1}]))]}, "`goals`"),
        (
            {"players": [vars(Player("bot", decisions=[{"loop": 0, "choice": 0, "actions": [1]}]))]},
            "`options`",
        ),
        ({"loops_per_second": 0}, "`$.loops_per_second`"),
        ({"heights": ["00"]}, "`heights`"),
        ({"effects": {}}, "`effects`"),
        ({"unit_types": {"\x1b[2J": {}}}, "`$.unit_types`"),
        (change_frame(stats=[None, None]), "`stats`"),
        (change_frame(stats=[[0] * 10]), "`stats`"),
        (change_frame(units="?"), "`frames[0]`, a string is not Base64 VLQ"),
        (change_frame(units=encode_vlq(2, 1, 0)), "row count"),
        (change_frame(units=encode_vlq(2, 1, 0, 0, 0)), "repeated"),
        (change_frame(units=encode_vlq(1, 10**9, 0)), "from 1 to 600000"),
        (change_frame(units=encode_vlq(1, 1, 3, 5)), "change masks"),
        (change_frame(units=encode_vlq(1, 1, -1, *[1] * (COLUMN_COUNT - 1))), "change masks"),
        (change_unit(x=2**33), "magnitude"),
        (change_unit(owner=3), "`owner`"),
        (change_unit(buff_set=9), "`buff_sets`"),
        (change_frame(shots=[[0, 1, 99]]), "unknown unit"),
        (change_frame(deaths=[[0, -1]]), "unknown unit"),
        (change_frame(creep=encode_vlq(0, 16 * 24 + 1)), "do not fit the map"),
        (change_frame(visibility=["", encode_vlq(5, -1)]), "do not fit the map"),
        (change_frame(visibility=[""]), "`visibility`"),
    ],
)
def test_error_names_invalid_key_of_version_2(change, expected_message, tmp_path):
    assert expected_message in get_error_after_change(DUEL_JSON, change, tmp_path)


@pytest.mark.parametrize(
    ("content", "expected_message"),
    [
        (b"", "not an hbot replay"),
        (b"MPQ\x1b", "a StarCraft II replay"),
        (gzip.compress(b"[" * 100_000), "corrupt"),
        (gzip.compress(b"9" * 100_000), "corrupt"),
        (gzip.compress(b"[]"), "not an hbot replay"),
    ],
    ids=["empty", "SC2Replay", "deep", "long number", "other JSON"],
)
def test_other_file_types_are_rejected(content, expected_message, tmp_path):
    assert expected_message in get_load_error(write_replay_file(tmp_path, content))


@pytest.mark.parametrize(("filler", "repeat_millions"), [(b" ", 150), (b"[],", 10), (b'"ab",', 6)])
def test_decompression_bomb_is_rejected_before_parsing(filler, repeat_millions, tmp_path):
    with gzip.open(path := tmp_path / "bomb.hbot", "wb", 1) as bomb:
        bomb.write(b"[")
        for _ in range(repeat_millions):
            bomb.write(filler * 1_000_000)
    tracemalloc.start()
    try:
        assert "exceeds a replay's size limits" in get_load_error(path)
        assert tracemalloc.get_traced_memory()[1] < 4 * replay_file.MAX_BYTES
    finally:
        tracemalloc.stop()


def test_unit_count_limit_is_enforced(replay, tmp_path):
    table = UnitTable()
    for frame_index, frame in enumerate(replay.frames):
        rows = [Unit(1000 * frame_index + index, 0, 0, unit_type=45) for index in range(1, 301)]
        frame |= table.encode_changes(np.array(rows), [])
    assert "more than 5000 units" in get_load_error(save_replay(replay, tmp_path))


def test_recorder_imports_without_msgspec():
    code = "import sys; sys.modules['msgspec'] = None; import hbot.replay.recorder"
    subprocess.run([sys.executable, "-c", code], check=True)
