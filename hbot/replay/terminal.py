"""The live display of a game in the terminal."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.live import Live
from rich.text import Text

from hbot.replay import analysis, formatting, unit_styles
from hbot.replay.format import Player, Replay
from hbot.replay.frames import GameState
from hbot.replay.schema import FLYING, NEUTRAL, Unit

MAX_PLAYBACK_SPEED = 30  # Game seconds per second. Unthrottled, the simulator is too fast to watch.
REDRAW_INTERVAL_SECONDS = 0.08
LOG_INTERVAL_GAME_SECONDS = 60
RESERVED_LINE_COUNT = 5  # For the text above and below the map, with one line each of status and options.
UNIT_SYMBOLS = {"worker": "o", "army": "x", "minerals": "*", "gas": "%"}
TERRAIN_SYMBOLS = {"#": "  ", ",": ", ", ".": ". "}
FLYING_SYMBOL, SHOT_SYMBOL, DEATH_SYMBOL, CREEP_SYMBOL = "^", "!", "+ ", "~ "


@contextmanager
def watch_live(console: Console | None = None) -> Iterator[Callable[[Replay], None]]:
    """Yield the frame callback for one game. If `console` is not a terminal, it logs once per game minute."""
    console = console or Console(stderr=True)
    if not console.is_terminal or console.is_dumb_terminal:
        yield _StatusLogger(console).handle_frame
        return
    with Live(console=console, auto_refresh=False) as live:
        display = _LiveDisplay(live)
        try:
            yield display.handle_frame
        finally:
            display.redraw()


def format_status(replay: Replay) -> str:
    """Return one line, or for two players a line for the time and one for each observed player."""
    frame = replay.frames[-1]
    game_time = formatting.format_game_time(replay, frame["loop"])
    if replay.is_duel:
        return _format_duel_status(replay, game_time)
    stats = analysis.get_stats(frame, 1)
    return (
        f"{game_time}  score {formatting.format_score(replay, stats.score)}  "
        f"minerals {stats.minerals}  workers {stats.workers}  "
        f"supply {stats.supply_used}/{stats.supply_cap}{' blocked' * analysis.is_supply_blocked(stats)}"
    )


def render_map(replay: Replay, state: GameState, max_columns: int, max_lines: int) -> Text:
    """Draw the playable area with two characters per cell, downsampled if it does not fit."""
    left, bottom, right, top = replay.playable_area
    stride = math.ceil(max((right - left) / max(max_columns // 2, 1), (top - bottom) / max(max_lines, 1)))
    xs, ys = range(left, right, stride), range(top - 1, bottom - 1, -stride)
    cells = [[_render_terrain_cell(replay, state, x, y) for x in xs] for y in ys]
    styles, frame = unit_styles.create_unit_styles(replay), replay.frames[-1]

    def draw_unit(unit: Unit, cell: tuple[str, str]) -> None:
        min_x, min_y, max_x, max_y = unit_styles.get_bounds(unit, styles[str(unit.unit_type)])
        for row in _get_covered_indices((top - max_y) / stride, (top - min_y) / stride, len(ys)):
            for column in _get_covered_indices((min_x - left) / stride, (max_x - left) / stride, len(xs)):
                cells[row][column] = cell

    attacker_ids = {attacker_id for _, attacker_id, _ in frame.get("shots", ())}
    for unit in unit_styles.sort_by_layer(state.units.get_units().values(), styles):
        draw_unit(unit, _render_unit_cell(unit, styles[str(unit.unit_type)], unit.id in attacker_ids))
    dead_ids = [unit_id for _, unit_id in frame.get("deaths", ()) if state.units.has_ids([unit_id])]
    for unit in map(state.units.get_unit, dead_ids):
        if unit.owner != NEUTRAL:
            draw_unit(unit, (DEATH_SYMBOL, unit_styles.get_color(unit, styles[str(unit.unit_type)])))

    text, masked_cells = Text(no_wrap=True), set().union(*map(_get_masked_cells, replay.players))
    for y, row_cells in zip(ys, cells, strict=True):
        for x, (symbol, text_style) in zip(xs, row_cells, strict=True):
            text.append(symbol, f"{text_style} on dark_magenta" if (x, y) in masked_cells else text_style)
        text.append("\n")
    return text


def _format_duel_status(replay: Replay, game_time: str) -> str:
    is_over = any(player.result for player in replay.players)
    status = formatting.format_outcome(replay) if is_over else formatting.sanitize_text(replay.backend_label)
    names = {
        key: formatting.format_player_name(replay, key) for key in analysis.get_observed_player_ids(replay)
    }
    name_width, lines = max(map(len, names.values())), [f"{game_time}  {status}"]
    for player_id, name in names.items():
        stats = analysis.get_stats(replay.frames[-1], player_id)
        lines.append(f"{name:<{name_width}}  {formatting.format_stats(stats)}")
    return "\n".join(lines)


def _render_terrain_cell(replay: Replay, state: GameState, x: int, y: int) -> tuple[str, str]:
    if state.creep[-1 - y, x]:
        return CREEP_SYMBOL, unit_styles.CREEP_COLOR
    return TERRAIN_SYMBOLS[replay.terrain[-1 - y][x]], "bright_black"


def _get_covered_indices(start: float, stop: float, cell_count: int) -> range:
    """Return the cells that the interval covers, or the cell at its midpoint if it is shorter than one."""
    start_index, stop_index = round(start), round(stop)
    if stop - start < 1 or start_index == stop_index:
        start_index = math.floor((start + stop) / 2)
        stop_index = start_index + 1
    return range(max(start_index, 0), min(stop_index, cell_count))


def _render_unit_cell(unit: Unit, style: unit_styles.UnitStyle, is_firing: bool) -> tuple[str, str]:
    """Return two characters and their Rich style."""
    color = unit_styles.get_color(unit, style)
    if symbol := UNIT_SYMBOLS.get(style.category):
        symbol = FLYING_SYMBOL if unit.flags & FLYING else symbol
        return symbol + ((SHOT_SYMBOL if is_firing else " ") if style.is_round else symbol), f"bold {color}"
    initials = style.initials.ljust(2)
    return (initials, f"reverse {color}") if unit.build_progress >= 100 else (initials.lower(), color)


def _get_masked_cells(player: Player) -> set[tuple[int, int]]:
    """Return the mask that the current state had when it last acted."""
    state = player.masks and player.decisions and player.decisions[-1].get("state")
    decisions = reversed(player.decisions) if player.masks else ()
    index = next(
        (entry["mask"] for entry in decisions if "mask" in entry and entry.get("state") == state), None
    )
    if index is None:
        return set()
    mask = player.masks[index]
    return {
        (x, y)
        for y, row in enumerate(reversed(mask["rows"]), mask["bottom"])
        for x, bit in enumerate(row, mask["left"])
        if bit == "1"
    }


def _format_agent_lines(replay: Replay) -> str:
    """Return a line for each player that has run an option: the option, chance of winning and goal."""
    lines = []
    for player_id, player in enumerate(replay.players, 1):
        if not (line := _format_last_option(replay, player)):
            continue
        estimates = (
            entry["win_probability"] for entry in reversed(player.decisions) if "win_probability" in entry
        )
        if (win_probability := next(estimates, None)) is not None:
            line += f"  Chance of winning: {win_probability:.0%}"
        if goal := next((goal for goal in reversed(player.goals) if "channel" not in goal), None):
            line += f"  Goal: {formatting.sanitize_text(goal['text'])}"
        lines.append(f"{formatting.format_player_name(replay, player_id)}  " * replay.is_duel + line)
    return "\n".join(lines)


def _format_last_option(replay: Replay, player: Player) -> str:
    """The current decision is usually a wait, and options terminate too quickly to read."""
    decision = next((decision for decision in reversed(player.decisions) if decision["choice"]), None)
    if decision is None:
        return ""
    probability = analysis.get_probabilities(decision).get(decision["choice"])
    suffix = "" if probability is None else f", {probability:.0%}"
    game_time = formatting.format_game_time(replay, decision["loop"])
    return f"Last option: {analysis.describe_decision(player, decision)} at {game_time}{suffix}"


class _StatusLogger:
    def __init__(self, console: Console) -> None:
        self._console, self._next_log_loop = console, 0

    def handle_frame(self, replay: Replay) -> None:
        if replay.frames[-1]["loop"] >= self._next_log_loop:
            self._next_log_loop += round(LOG_INTERVAL_GAME_SECONDS * replay.loops_per_second)
            separator = "\n" if replay.is_duel else "  "
            line = f"{format_status(replay)}{separator}{_format_agent_lines(replay)}".rstrip()
            self._console.print(Text(line), soft_wrap=True)


class _LiveDisplay:
    def __init__(self, live: Live) -> None:
        self._live = live
        self._replay: Replay | None = None
        self._state: GameState | None = None
        self._previous_loop, self._frame_deadline, self._last_redraw_time = 0, 0.0, -math.inf

    def handle_frame(self, replay: Replay) -> None:
        self._replay, frame = replay, replay.frames[-1]
        self._state = self._state or GameState(replay.terrain, len(replay.players))
        self._state.apply_frame(frame)
        now, game_seconds = time.monotonic(), (frame["loop"] - self._previous_loop) / replay.loops_per_second
        self._frame_deadline = max(self._frame_deadline + game_seconds / MAX_PLAYBACK_SPEED, now)
        self._previous_loop = frame["loop"]
        if now - self._last_redraw_time >= REDRAW_INTERVAL_SECONDS:
            self._last_redraw_time = now
            self.redraw()
        time.sleep(max(self._frame_deadline - time.monotonic(), 0))

    def redraw(self) -> None:
        if (replay := self._replay) and self._state:
            (column_count, line_count), status = self._live.console.size, format_status(replay)
            agent_lines = _format_agent_lines(replay)
            map_line_count = line_count - RESERVED_LINE_COUNT - (status + agent_lines).count("\n")
            status_lines = Text(status).split()
            for line, player_id in zip(
                status_lines[1:], analysis.get_observed_player_ids(replay), strict=False
            ):
                line.stylize(unit_styles.UNIT_COLORS[f"player {player_id}"])
            text = Text.assemble(
                (formatting.format_title(replay) + "\n", "bold"),
                render_map(replay, self._state, column_count, map_line_count),
                Text("\n").join(status_lines),
                f"\n{agent_lines}\n",
                no_wrap=True,
            )
            self._live.update(text, refresh=True)
