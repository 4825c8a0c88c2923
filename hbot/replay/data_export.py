"""The CSV and JSON exports. Other programs parse their columns and keys."""

import csv
import io
import json
from collections.abc import Iterator
from typing import Any

from hbot.replay import analysis
from hbot.replay.battles import find_battles
from hbot.replay.format import Player, Replay, to_document
from hbot.replay.formatting import sanitize_text
from hbot.replay.frames import UnitTable
from hbot.replay.schema import POSITION_SCALE, FrameStats, Unit

CSV_STAT_COLUMNS = ("minerals", "gas", "supply_used", "supply_cap", "workers", "score")


def build_export_document(replay: Replay) -> dict[str, Any]:
    """Return the stored document, plus its rows' field names and the data derived from it."""
    document, build_orders = to_document(replay), analysis.get_build_orders(replay)
    for player_id, (player, entry) in enumerate(zip(replay.players, document["players"], strict=True), 1):
        option_times = analysis.get_option_times(player, analysis.get_last_loop(replay))
        entry["build_order"] = [
            {"loop": loop, "supply": supply, "name": name, "number": unit_count}
            for loop, supply, name, unit_count in build_orders.get(player_id, ())
        ]
        entry["option_times"] = [
            {"name": name, "scripted": is_scripted, "picks": selection_count, "loops": loops}
            for name, is_scripted, selection_count, loops in option_times
        ]
        entry["supply_blocks"] = (
            analysis.get_supply_blocks(replay, player_id) if player_id in build_orders else []
        )
    battles = [
        {
            "winner": battle.get_winner(),
            "lost_values": battle.get_lost_values(),
            "deaths": [death._asdict() for death in battle.deaths],
        }
        for battle in find_battles(replay)
    ]
    return document | {
        "battles": battles,
        "stat_fields": FrameStats._fields,
        "unit_fields": Unit._fields,
        "scale": POSITION_SCALE,
    }


def export_json(replay: Replay) -> bytes:
    """A frame's `units` is decoded to its new and changed rows, a frame at a time to limit memory."""
    document, table = build_export_document(replay), UnitTable()
    frames = (frame | {"units": table.apply_frame(frame).tolist()} for frame in document.pop("frames"))
    encoded_frames = b",".join(json.dumps(frame, separators=(",", ":")).encode() for frame in frames)
    return b'%b, "frames": [%b]}\n' % (json.dumps(document).encode().removesuffix(b"}"), encoded_frames)


def export_csv(replay: Replay) -> bytes:
    """Write a row for each loop that has a frame or a decision, for each observed player in turn."""
    player_ids, action_names = analysis.get_observed_player_ids(replay), list[str]()
    for player_id in player_ids:
        names = analysis.get_action_names(replay.players[player_id - 1])
        action_names += [name for name in names if name not in action_names]
    columns = ["loop", "seconds", *CSV_STAT_COLUMNS, "played_on", "supply_blocked"]
    columns += ["option", "hand_written", "decided", "state", "value"]
    columns += [*(f"p_{name}" for name in action_names), "map", "agent", "seed"]
    writer = csv.writer(buffer := io.StringIO())
    writer.writerow(columns + ["player", "result"] * replay.is_duel)
    for player_id in player_ids:
        writer.writerows(_iter_player_rows(replay, player_id, action_names))
    return buffer.getvalue().encode()


def _iter_player_rows(replay: Replay, player_id: int, column_actions: list[str]) -> Iterator[list[Any]]:
    """A decision between two frames gets the earlier frame's statistics."""
    player, backend_label = replay.players[player_id - 1], escape_cell(replay.backend_label)
    decisions, action_names = analysis.merge_channels(player), analysis.get_action_names(player)
    game_cells = [escape_cell(replay.map), escape_cell(player.name), replay.seed]
    game_cells += [player_id, escape_cell(player.result)] * replay.is_duel
    frames_by_loop, frame = {frame["loop"]: frame for frame in replay.frames}, replay.frames[0]
    for loop in sorted({*frames_by_loop, *(decision["loop"] for decision in decisions)}):
        frame, decision = frames_by_loop.get(loop, frame), analysis.find_decision(decisions, loop)
        stats = analysis.get_stats(frame, player_id)
        probabilities = {
            action_names[action]: probability
            for action, probability in analysis.get_probabilities(decision or {}).items()
        }
        yield [
            loop,
            round(loop / replay.loops_per_second, 4),
            *(getattr(stats, column) for column in CSV_STAT_COLUMNS),
            backend_label,
            int(analysis.is_supply_blocked(stats)),
            *_build_decision_cells(player, action_names, decision, loop),
            *(probabilities.get(name, "") for name in column_actions),
            *game_cells,
        ]


def _build_decision_cells(
    player: Player, action_names: list[str], decision: analysis.Decision | None, loop: int
) -> list[Any]:
    if decision is None:
        return ["", "", 0, "", ""]
    return [
        escape_cell(action_names[decision["choice"]]),
        int(analysis.is_scripted(player, decision["choice"])),
        int(decision["loop"] == loop),
        escape_cell(decision.get("state", "")),
        decision.get("value", ""),
    ]


def escape_cell(text: str) -> str:
    """Prefix text that a spreadsheet would evaluate as a formula."""
    text = sanitize_text(text)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
