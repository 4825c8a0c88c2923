import io

from rich.console import Console

from hbot.replay import terminal
from tests.replay.recording import add_agent_decisions, get_state, record_duel


def create_terminal_console():
    return Console(file=io.StringIO(), force_terminal=True, width=100, height=30, _environ={"TERM": "xterm"})


def test_map_has_north_at_top(replay):
    lines = terminal.render_map(replay, get_state(replay), 80, 24).plain.splitlines()
    assert len(lines) == 14
    assert lines[3] == ". " * 13 + "x x " + ". " * 5 + ", , "
    assert lines[6] == ". ****. . " + "CC" * 5 + ". " * 10 + ", , "
    assert lines[10].count("SD") == 2


def test_large_map_is_downsampled_to_fit(replay):
    lines = terminal.render_map(replay, get_state(replay), 24, 5).plain.splitlines()
    assert len(lines) <= 5 and max(map(len, lines)) <= 24 and "CC" in "".join(lines)


def test_mask_is_shaded(replay):
    del replay.players[0].decisions[2:]
    text = terminal.render_map(replay, get_state(replay, -1), 80, 24)
    shaded_cells = [divmod(span.start, 45) for span in text.spans if "magenta" in span.style]
    assert shaded_cells == [(line, column) for line in (11, 12) for column in (22, 24, 26)]


def test_terminal_is_redrawn_through_last_frame(record_replay):
    console = create_terminal_console()
    with terminal.watch_live(console) as on_frame:
        record_replay(on_frame)
    output = console.file.getvalue()
    assert "0:00  score 0 (real game)" in output and "0:14  score 2 (real game)" in output
    assert "Last option: train: ExpandArmy at 0:07, 75%" in output


def test_pipe_gets_plain_lines(record_replay):
    with terminal.watch_live(console := Console(file=io.StringIO(), force_terminal=False)) as on_frame:
        record_replay(on_frame)
    assert console.file.getvalue() == "0:00  score 0 (real game)  minerals 0  workers 1  supply 14/15\n"


def test_escape_codes_in_names_are_sanitized(unsafe_replay):
    unsafe_replay.frames = unsafe_replay.frames[:1]
    with terminal.watch_live(console := create_terminal_console()) as on_frame:
        on_frame(unsafe_replay)
    assert "[red]" in console.file.getvalue() and "\x1b[2J" not in console.file.getvalue()


def test_duel_map_has_creep_air_units_shots_and_deaths(duel):
    del duel.frames[7:]
    lines = terminal.render_map(duel, get_state(duel), 80, 24).plain.splitlines()
    assert lines[11] == ". " * 6 + "x!. . + " + ". " * 4 + "~ " * 5 + "x ~ ~ "
    assert "^" in lines[2]


def test_duel_status_has_both_players_and_winner():
    with terminal.watch_live(console := create_terminal_console()) as on_frame:
        record_duel(on_frame=on_frame)
    output = console.file.getvalue()
    assert "Alpha (Terran) vs Beta (Zerg)" in output and "0:07  Alpha won (simulator)" in output
    assert "Alpha  supply 13/15" in output and "Beta   supply 14/15" in output


def test_duel_status_has_each_agents_option_chance_and_goal(duel):
    with terminal.watch_live(console := Console(file=io.StringIO(), force_terminal=False)) as on_frame:
        on_frame(add_agent_decisions(duel))
    assert console.file.getvalue().splitlines()[-2:] == [
        "Alpha  Last option: Option71 at 0:02, 75%  Chance of winning: 80%  Goal: 2 bases",
        "Beta  Last option: Option72 at 0:02, 75%  Chance of winning: 30%  Goal: 3 bases",
    ]
