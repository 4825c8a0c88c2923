import csv
import dataclasses
import json
import webbrowser
from pathlib import Path

import pytest

from hbot.replay import terminal
from hbot.replay.format import load_replay, save_replay
from tests.helpers import assert_single_line_error

SAMPLE = Path(__file__).parent.parent / "replay" / "version-1.hbot"


def test_info_prints_build_order_and_option_times(cli):
    result = cli("replay", "info", SAMPLE)
    lines = [" ".join(line.split()) for line in result.stdout.splitlines()]
    assert (result.returncode, lines[0]) == (0, "Yard, hdqn, seed 7: score 2 (real game) after 0:14")
    assert {"0:02 15 SupplyDepot", "0:10 16 Marine x2, the last at 0:12", "ExpandArmy 1 0:02 15.0%"} < set(
        lines
    )
    assert "BuildSupply 1 0:00 2.5% scripted" in lines


@pytest.mark.parametrize(
    ("map_name", "expected_time", "expected_seconds"),
    [("AcropolisLE", "8:00", 480), ("imported", "8:00", 480), ("BuildMarines", "11:12", 672)],
)
def test_times_use_game_speed_of_map(cli, tmp_path, map_name, expected_time, expected_seconds):
    replay = dataclasses.replace(load_replay(SAMPLE), map=map_name, loops=10_752, loops_per_second=0)
    replay.frames[-1]["loop"] = replay.loops
    path = save_replay(replay, tmp_path)
    assert f"after {expected_time}\n" in cli("replay", "info", path).stdout
    assert terminal.format_status(replay).startswith(f"{expected_time} ")
    cli("replay", "export", path, "--out", "a.csv")
    *_, last_row = csv.DictReader(Path("a.csv").read_text().splitlines())
    assert float(last_row["seconds"]) == expected_seconds
    cli("replay", "export", path, "--out", "a.json")
    loops_per_second = json.loads(Path("a.json").read_text())["loops_per_second"]
    assert replay.loops / loops_per_second == pytest.approx(expected_seconds)


def test_info_prints_winner_and_both_players(cli):
    result = cli("replay", "info", SAMPLE.with_name("version-2.hbot"))
    lines = [" ".join(line.split()) for line in result.stdout.splitlines()]
    assert lines[0] == "Yard, Alpha (Terran) vs Beta (Zerg), seed 7: Alpha won (simulator) after 0:07"
    assert {
        "Alpha 1160 13/15 0 160 10 0 0",
        "Beta 2160 14/15 0 160 20 0 25",
        "0:04-0:04 Alpha 1 Zergling",
    } < set(lines)
    assert lines.index("Player 1: Alpha") < lines.index("0:02 13 Stimpack") < lines.index("Player 2: Beta")


def test_info_sanitizes_names(cli, tmp_path):
    name, replay = "[/red]:smile:\x1b[2J\ud800", load_replay(SAMPLE)
    for entry in (*replay.players[0].options, *replay.unit_types.values()):
        entry["name"] = name
    replay.players[0].name = name
    path = save_replay(dataclasses.replace(replay, map=name, backend_label=name, error=name), tmp_path)
    result = cli("replay", "info", path)
    assert result.returncode == 0 and result.stdout.count("[/red]:smile: [2J") == 7
    assert all(line.isprintable() for line in result.stdout.splitlines())


@pytest.mark.parametrize(
    ("name", "expected_prefix"),
    [("a.html", b"<!doctype"), ("a.GIF", b"GIF89a"), ("a.csv", b"loop,"), ("new/a.json", b'{"format"')],
)
def test_export_format_follows_suffix(cli, name, expected_prefix):
    assert cli("replay", "export", SAMPLE, "--out", name).returncode == 0
    assert Path(name).read_bytes().startswith(expected_prefix)


def test_export_overwrites_only_with_force(cli):
    (existing_path := Path("existing.csv")).write_text("original")
    result = cli("replay", "export", SAMPLE, "--out", existing_path)
    assert (result.returncode, existing_path.read_text()) == (
        1,
        "original",
    ) and "already exists" in result.stderr
    assert cli("replay", "export", SAMPLE, "--out", existing_path, "--force").returncode == 0
    assert existing_path.read_text().startswith("loop,")


@pytest.mark.parametrize(
    ("args", "expected_message"),
    [
        (("replay", "info", "missing.hbot"), "cannot read"),
        (("replay", "info", "."), "cannot read"),
        (("replay", "view", __file__), "not an hbot replay"),
        (("replay", "export", SAMPLE, "--out", "a.mp4"), ".html, .gif, .csv, .json"),
        (("play", "StochasticMDP", "--watch"), "--watch is for StarCraft"),
    ],
)
def test_invalid_arguments_give_single_line_error(cli, args, expected_message, tmp_path):
    result = cli(*args)
    assert_single_line_error(result, expected_message)
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize(("has_browser", "expected_message"), [(True, "Opened"), (False, "no browser")])
def test_view_opens_browser_or_prints_path(cli, monkeypatch, tmp_path, has_browser, expected_message):
    opened_urls = []
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    monkeypatch.setattr(webbrowser, "open", lambda url: opened_urls.append(url) or has_browser)
    result = cli("replay", "view", SAMPLE)
    [html_path] = tmp_path.glob("*/*.html")
    assert (result.returncode, opened_urls) == (0, [html_path.as_uri()])
    assert expected_message in result.stdout and str(html_path) in result.stdout
    assert "2 (real game)" in html_path.read_text()


def test_watch_leaves_json_valid_and_replay_exports(cli):
    result = cli("play", "BuildSCV", "--agent", "scripted", "--backend", "sim", "--watch", "--json")
    game_result = json.loads(result.stdout)
    assert result.returncode == 0 and "0:00  score 0 (simulator)" in result.stderr
    cli("replay", "export", game_result["replays"][0], "--out", "a.csv")
    *_, last_row = csv.DictReader(Path("a.csv").read_text().splitlines())
    assert [int(last_row["score"])] == game_result["scores"] != [0]
