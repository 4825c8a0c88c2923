"""The error of simulated openings against professional replays: python -m benchmarks.openings FILE --json"""

import argparse
import json
import math
import statistics
from pathlib import Path
from typing import Any, NamedTuple

from sc2.bot_ai import BotAI
from sc2.data import Race
from sc2.player import Bot

import hbot
from benchmarks.build_orders.bot import BASE_RADIUS, BuildOrderBot
from benchmarks.build_orders.items import UNITS, Item, extract_items
from hbot.game import maps
from hbot.game.terrain import MAX_MAP_SIZE
from hbot.launcher.backends import SimulatorBackend

Player = dict[str, Any]  # An entry of a game's `players`.

MAX_LOOP = 4800
OVERTIME_LOOPS = 1200  # An item that has not started this long after the comparison's end has an error of 1.
VESPENE_HORIZON_LOOPS = 1344  # The bot also harvests vespene for the items of this period after the end.
LOOP, MINERALS, VESPENE, MINERAL_VALUE, VESPENE_VALUE = 0, 1, 2, 8, 9  # Columns of `stats`.
GAME_SLICES = {"all": slice(None), "even": slice(0, None, 2), "odd": slice(1, None, 2)}


class IdleBot(BotAI):
    async def on_step(self, iteration: int) -> None:
        self.client.game_step = OVERTIME_LOOPS


class Comparison(NamedTuple):
    """Errors are (simulated - real) / real."""

    race: str
    mined_error: float
    timing_errors: list[float]
    missed_item_count: int


def compute_real_mined(player: Player, items: list[Item], end_loop: int) -> tuple[int, float]:
    """Return the loop of the last statistics up to `end_loop`, and the resources mined by then.

    The replay's values omit what is paid for but still queued, so this is a slight underestimate.
    """
    first, last = player["stats"][0], [row for row in player["stats"] if row[LOOP] <= end_loop][-1]
    mined = sum(last[column] - first[column] for column in (MINERALS, VESPENE, MINERAL_VALUE, VESPENE_VALUE))
    # The replay subtracts a canceled structure's value twice.
    canceled = [
        UNITS[item.name] for item in items if item.category == "CANCEL" and item.real_loop < last[LOOP]
    ]
    return last[LOOP], mined + sum(unit["minerals"] + unit["vespene"] for unit in canceled)


def create_map_document(player: Player, resources: list[list[Any]], items: list[Item]) -> dict[str, Any]:
    """Return a flat map with the player's initial units, the resources nearby and an opponent."""
    positions = [player["start"], *(item.position for item in items if item.position)]
    tables: list[dict[str, Any]] = [
        {"type": name, "positions": [[x, y]]}
        for name, x, y in resources
        if any(math.dist((x, y), position) < BASE_RADIUS for position in positions)
    ]
    for _, _, name, _, x, y in (event for event in player["events"] if event[1] == "initial"):
        is_townhall = "TOWNHALL" in UNITS[name]["flags"]
        offset = (
            0 if is_townhall else 0.5
        )  # The replay has the cell of a unit, and the center of a structure.
        tables.append(
            {"type": name, "positions": [[x + offset, y + offset]]}
            | ({"gather": True} if is_townhall else {})
        )
    size = [
        min(int(max(position[axis] for position in positions)) // 8 * 8 + 24, MAX_MAP_SIZE) for axis in (0, 1)
    ]
    tables.append({"type": "CommandCenter", "owner": 2, "positions": [[3.5, 3.5]]})
    return {"version": 2, "victory": "structures", "size": size, "units": tables}


def compare_opening(player: Player, resources: list[list[Any]], is_verbose: bool = False) -> Comparison:
    end_loop, all_items = min(player["first_loss"] or MAX_LOOP, MAX_LOOP), extract_items(player["events"])
    items = [item for item in all_items if item.real_loop < end_loop]
    reserve = sum(
        item.vespene for item in all_items if 0 <= item.real_loop - end_loop < VESPENE_HORIZON_LOOPS
    )
    [townhall_id] = [
        event[3] for event in player["events"] if event[1] == "initial" and event[4:] == player["start"]
    ]
    bot = BuildOrderBot(items, townhall_id, reserve, end_loop)
    document = create_map_document(player, resources, items) | {"max_game_loops": end_loop + OVERTIME_LOOPS}
    backend = SimulatorBackend(maps.build_map(document, Path("Opening.toml")))
    hbot.play(bot, backend, race=Race[player["race"]], opponent=Bot(Race.Terran, IdleBot()))

    stats_loop, real_mined = compute_real_mined(player, items, end_loop)
    scored_items = [item for item in items if item.is_scored]
    if is_verbose:
        print(f"{player['race']}: mined {bot.collected_by_loop[stats_loop]:.0f}, real {real_mined:.0f}")
        for item in items:
            print(f"  {item.name:24}{bot.start_loops.get(item, math.nan):6.0f}, real {item.real_loop:5.0f}")
    return Comparison(
        player["race"],
        bot.collected_by_loop[stats_loop] / real_mined - 1,
        [
            bot.start_loops[item] / item.real_loop - 1 if item in bot.start_loops else 1
            for item in scored_items
        ],
        sum(item not in bot.start_loops for item in scored_items),
    )


def summarize_comparisons(comparisons: list[Comparison]) -> dict[str, Any]:
    """An error is the median absolute error, over openings or over all their items. A bias keeps the sign."""
    mined_errors = [comparison.mined_error for comparison in comparisons]
    timing_errors = [error for comparison in comparisons for error in comparison.timing_errors]
    return {
        "mined_error": statistics.median(map(abs, mined_errors)),
        "timing_error": statistics.median(map(abs, timing_errors)),
        "mined_bias": statistics.median(mined_errors),
        "timing_bias": statistics.median(timing_errors),
        "openings": len(comparisons),
        "items": len(timing_errors),
        "missed_items": sum(comparison.missed_item_count for comparison in comparisons),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path, help="a JSON file with the `maps` and `games` of real replays")
    parser.add_argument("--games", choices=GAME_SLICES, default="all", help="select games by index")
    output_group = parser.add_mutually_exclusive_group()
    output_group.add_argument("--json", action="store_true", help="print one JSON object")
    output_group.add_argument("--verbose", action="store_true", help="also print each item's start loop")
    arguments = parser.parse_args()
    document = json.loads(arguments.file.read_bytes())
    comparisons = [
        compare_opening(player, document["maps"][game["map"]]["resources"], arguments.verbose)
        for game in document["games"][GAME_SLICES[arguments.games]]
        if game["kind"] == "pro"
        for player in game["players"]
    ]
    if not comparisons:
        parser.error(f'{arguments.file} has no game of kind "pro" in --games {arguments.games}')
    overall = summarize_comparisons(comparisons)
    races = {
        race: summarize_comparisons([comparison for comparison in comparisons if comparison.race == race])
        for race in sorted({comparison.race for comparison in comparisons})
    }
    if arguments.json:
        print(json.dumps(overall | {"races": races}))
        return
    for name, summary in (races | {"All": overall}).items():
        print(f"{name:8}", "  ".join(f"{key} {round(value, 3)}" for key, value in summary.items()))


if __name__ == "__main__":
    main()
