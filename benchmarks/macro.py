"""The time to each of 20 goals for each race, learned and scripted: python -m benchmarks.macro [MAP]...

MAP is a map from `hbot maps import`; game i plays on the maps in turn. Without one, the terrain is generated.
"""

import argparse
import json
import statistics
from collections import Counter
from pathlib import Path

import numpy as np

from hbot.envs.macro_games import MacroGames
from hbot.game import maps
from hbot.game.duel import RACES
from hbot.macro.agents import AGENTS, load_macro_agent
from hbot.macro.catalog import get_catalog
from hbot.macro.goal import Goal
from hbot.macro.task import get_seeded_goal
from hbot.replay.format import LADDER_LOOPS_PER_SECOND

FIRST_SEED, GOAL_COUNT = 1000, 20
MAX_LOOPS = 26_880
OPENING_LOOPS = 8000  # The last statistics of a replay before 6:00.
SUPPLY, WORKERS = 5, 7  # Columns of a replay's `stats`.


def list_games(race, map_names, count=GOAL_COUNT):
    """Return the one-player map, the seed and the goal of each game."""
    game_maps = [maps.load_map(name) for name in map_names or ["Macro"]]
    return [
        (game_maps[index % len(game_maps)].create_solo(race, seed), seed, get_seeded_goal(race, seed))
        for index, seed in enumerate(range(FIRST_SEED, FIRST_SEED + count))
    ]


def play_games(race, agent_name, weights, games, max_loops):
    agent = load_macro_agent(race, agent_name, None if agent_name == "scripted" else weights)
    game_maps, seeds, goals = zip(*games, strict=True)
    batch = MacroGames(agent, game_maps, seeds, goals)
    return batch, batch.play_to_goals(agent.controller, max_loops) / LADDER_LOOPS_PER_SECOND


def extract_composition(race, player):
    """Return the supply of each unit type that a replay's player produced."""
    catalog, composition = get_catalog(race), Counter()
    for _, event, name, *_ in player["events"]:
        option = catalog.option_by_product.get(catalog.tables.unit_type_by_name.get(name), 0)
        if event in ("born", "done") and option != catalog.worker and catalog.unit_supply[option]:
            composition[name] += float(catalog.unit_supply[option])
    return dict(composition)


def compare_with_professionals(race, args):
    replays = json.loads(args.openings.read_text(encoding="utf-8"))["games"]
    players = [player for game in replays if game["kind"] == "pro" for player in game["players"]]
    players = [
        player for player in players if player["race"] == race and player["stats"][-1][0] == OPENING_LOOPS
    ]
    goals = [Goal(workers=66, bases=3, composition=extract_composition(race, player)) for player in players]
    games = [
        (*game[:2], goal) for game, goal in zip(list_games(race, args.maps, len(goals)), goals, strict=True)
    ]
    batch, _ = play_games(race, AGENTS[0], args.weights, games, OPENING_LOOPS)
    actual = batch.observe(batch.simulator.all_env_indices).view.players
    supply, workers = (
        statistics.median(player["stats"][-1][key] for player in players) for key in (SUPPLY, WORKERS)
    )
    print(
        f"{race}, {len(players)} compositions at 6:00: supply {np.median(actual['supply_used']):g} against "
        f"{supply:g}, workers {np.median(actual['worker_count']):g} against {workers:g}"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("maps", nargs="*", metavar="MAP")
    parser.add_argument("--race", action="append", choices=RACES)
    parser.add_argument("--goals", type=int, default=GOAL_COUNT)
    parser.add_argument("--weights", type=Path)
    parser.add_argument("--openings", type=Path, help="compare with the professionals of this file instead")
    parser.add_argument("--json", action="store_true", help="also print each game's seconds")
    args = parser.parse_args()
    for race in args.race or RACES:
        if args.openings:
            compare_with_professionals(race, args)
            continue
        games = list_games(race, args.maps, args.goals)
        seconds = {name: play_games(race, name, args.weights, games, MAX_LOOPS)[1] for name in AGENTS}
        is_met_by_all = np.isfinite([*seconds.values()]).all(0)
        for name, values in seconds.items():
            met_count, mean_seconds = np.isfinite(values).sum(), values[is_met_by_all].mean()
            print(f"{race}, {name}: {met_count} of {len(games)} met, {mean_seconds:.1f} s")
        ratios = np.divide(*(values[is_met_by_all] for values in seconds.values()))
        print(f"{race}, ratio: {ratios.mean():.3f} ± {1.96 * ratios.std(ddof=1) / len(ratios) ** 0.5:.3f}")
        if args.json:
            print(json.dumps({name: values.round(1).tolist() for name, values in seconds.items()}))


if __name__ == "__main__":
    main()
