import csv
import io
import json

import numpy as np
from PIL import Image, ImageColor

from hbot.game.tables.definitions import read_definitions
from hbot.replay import data_export, gif_export, unit_styles
from hbot.replay.gif import CAPTION_HEIGHT
from hbot.replay.schema import Unit
from tests.replay.recording import add_agent_decisions, create_response, create_unit, start_duel


def export_csv_rows(replay):
    return list(csv.DictReader(io.StringIO(data_export.export_csv(replay).decode(), newline="")))


def get_pixel(gif, frame_index, x, y):
    gif.seek(frame_index)
    cell_size = gif_export.IMAGE_WIDTH // 22
    pixel = round(gif_export.IMAGE_WIDTH / 2 + (x - 12) * cell_size), round((15 - y) * cell_size)
    return np.array(gif.convert("RGB").getpixel(pixel))


def is_close(actual, expected):
    return np.abs(actual - ImageColor.getrgb(expected)).max() < 16


def test_csv_has_row_for_each_frame_and_decision(replay):
    rows_by_loop = {int(row["loop"]): row for row in export_csv_rows(replay)}
    assert list(rows_by_loop) == sorted([*range(0, 321, 16), 40])
    expected = {"option": "BuildSupply", "hand_written": "1", "state": "house", "p_BuildSupply": "0.7"}
    assert (
        rows_by_loop[32].items()
        >= (expected | {"decided": "1", "value": "0.32", "seconds": "1.4286"}).items()
    )
    assert rows_by_loop[40].items() >= {"option": "Wait", "minerals": "32", "supply_blocked": "0"}.items()
    assert rows_by_loop[48].items() >= {"decided": "0", "supply_blocked": "1"}.items()
    assert rows_by_loop[320].items() >= {"score": "2", "played_on": "real game"}.items()


def test_csv_escapes_formulas(unsafe_replay):
    records = export_csv_rows(unsafe_replay)
    assert len(records) == len(data_export.export_csv(unsafe_replay).splitlines()) - 1 == 22
    for column in ("map", "agent", "played_on", "option", "state"):
        assert records[2][column].startswith("'=1+1") and records[2][column].isprintable()


def test_duel_csv_has_rows_for_each_player(duel, replay):
    duel.players[1].options, duel.players[1].decisions = (
        replay.players[0].options,
        replay.players[0].decisions[:2],
    )
    rows = {(row["player"], int(row["loop"])): row for row in export_csv_rows(duel)}
    assert list(rows) == [(player_id, loop) for player_id in "12" for loop in range(0, 161, 16)]
    assert list(rows["1", 0])[:-2] == list(export_csv_rows(replay)[0])
    expected = {"agent": "Alpha", "result": "Victory", "score": "1032", "gas": "10", "p_BuildSupply": ""}
    assert rows["1", 32].items() >= expected.items()
    expected = {"agent": "Beta", "result": "Defeat", "score": "2032", "gas": "20", "p_BuildSupply": "0.7"}
    assert rows["2", 32].items() >= expected.items()


def test_json_has_decoded_rows_and_summaries(replay):
    document = json.loads(data_export.export_json(replay))
    unit = dict(zip(document["unit_fields"], document["frames"][0]["units"][0], strict=True))
    assert document["unit_types"][str(unit["unit_type"])]["name"] == "CommandCenter"
    assert unit["x"] / document["scale"] == 8.5
    [player] = document["players"]
    assert player["build_order"][1] == {"loop": 240, "supply": 16, "name": "Marine", "number": 1}
    assert player["option_times"][1] == {"name": "BuildSupply", "scripted": True, "picks": 1, "loops": 8}
    assert len(document["unit_fields"]) == len(Unit._fields)


def test_json_has_battles(duel):
    [battle] = json.loads(data_export.export_json(duel))["battles"]
    assert (battle["winner"], battle["lost_values"]) == (1, [0, 25])
    assert battle["deaths"][0].items() >= {"loop": 96, "owner": 2, "x": 10.5, "y": 3.5}.items()


def test_duel_gif_has_caption_line_for_each_agent(duel):
    del duel.frames[1:]
    heights = [Image.open(io.BytesIO(gif_export.export_gif(duel))).height]
    heights.append(Image.open(io.BytesIO(gif_export.export_gif(add_agent_decisions(duel)))).height)
    assert heights[1] - heights[0] == 2 * CAPTION_HEIGHT


def test_every_unit_type_has_a_visible_shape():
    recorder, player_recorders = start_duel([1])
    definitions = {name: data for name, data in read_definitions().units.items() if data.get("radius")}
    units = [create_unit(tag, name, 1, 5, 5) for tag, name in enumerate(definitions, 1)]
    player_recorders[1].record_observation(create_response(1, 0, units))
    styles = {style.name: style for style in unit_styles.create_unit_styles(recorder.replay).values()}
    assert styles.keys() == definitions.keys() and all(style.width > 0 for style in styles.values())
    assert [styles[name][-3:] for name in ("Hatchery", "MineralField750", "Mothership")] == [
        (5, 5, False),
        (2, 1, False),
        (2.75, 2.75, True),
    ]


def test_duel_gif_draws_team_colors_heights_creep_shots_and_deaths(duel):
    gif = Image.open(io.BytesIO(gif_export.export_gif(duel)))
    assert is_close(get_pixel(gif, 0, 7.5, 3.5), unit_styles.UNIT_COLORS["player 1"])
    assert is_close(get_pixel(gif, 0, 14.5, 3.5), unit_styles.UNIT_COLORS["player 2"])
    high_ground, low_ground, creep = (get_pixel(gif, 0, x, 1.5) for x in (5, 12, 18))
    assert high_ground[2] > low_ground[2] + 8 and creep[0] > low_ground[0] + 20
    assert [is_close(get_pixel(gif, index, 9, 3.5), unit_styles.SHOT_COLOR) for index in (3, 4)] == [
        False,
        True,
    ]
    assert [is_close(get_pixel(gif, index, 10.5, 3.5), unit_styles.DEATH_COLOR) for index in (6, 7)] == [
        True,
        False,
    ]


def test_gif_draws_units_and_mask_at_their_positions(replay):
    gif = Image.open(io.BytesIO(gif_export.export_gif(replay)))
    assert gif.n_frames == 21
    assert is_close(get_pixel(gif, 0, 12, 5), unit_styles.UNIT_COLORS["worker"])
    assert is_close(get_pixel(gif, 4, 12, 5), unit_styles.TERRAIN_COLORS["."])
    assert is_close(get_pixel(gif, 6, 20.5, 12.5), unit_styles.UNIT_COLORS["enemy"])
    assert is_close(get_pixel(gif, 12, 20.5, 12.5), unit_styles.TERRAIN_COLORS["."])
    assert get_pixel(gif, 2, 12.5, 2.5)[0] > 127 > get_pixel(gif, 2, 12.5, 9.5)[0]
    assert is_close(get_pixel(gif, 3, 12.5, 2.5), unit_styles.TERRAIN_COLORS["."])
