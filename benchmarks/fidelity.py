"""Compares simulated combat with real episodes: python -m benchmarks.fidelity REPLAY.json

The file lists the deaths in real DefeatRoaches episodes: `episodes[].deaths[]` as loop, type, x, y, the
killer's player and the killer's number. Their player gave orders at random, to the whole army at once.
"""

import json
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hbot.game import ability_types, maps, unit_types
from hbot.game.observation import GAME_STEP, create_actions
from hbot.sim.simulator import Simulator

MEAN_ORDER_INTERVAL = 4  # In steps. Most of a random screen agent's actions select no unit.
ABILITIES = [
    ability_types.MOVE,
    ability_types.MOVE,
    ability_types.ATTACK,
    ability_types.STOP,
    ability_types.HOLD,
]


class Death(NamedTuple):
    loop: int
    is_marine: bool
    killer: int | None


def load_real_episodes(path: Path) -> list[list[Death]]:
    episodes = json.loads(path.read_text(encoding="utf-8"))["episodes"]
    return [[Death(row[0], row[1] == "Marine", row[5]) for row in episode["deaths"]] for episode in episodes]


def simulate_episode(seed: int) -> Iterator[Death]:
    game_map, rng = maps.load_map("DefeatRoaches"), np.random.default_rng(seed)
    simulator = Simulator([game_map], [seed])
    game, table = simulator.states[0], simulator.get_units(simulator.all_env_indices)[0]
    while not simulator.terminated[0] and (table["unit_type"] == unit_types.ROACH).any():
        if game["loop"] % GAME_STEP == 0 and rng.random() < 1 / MEAN_ORDER_INTERVAL:
            actions = create_actions(len(marines := table[table["unit_type"] == unit_types.MARINE]))
            actions["unit"], actions["ability"] = marines["tag"], (ability := rng.choice(ABILITIES))
            if ability_types.TARGET[ability] != ability_types.NO_TARGET:
                actions["x"], actions["y"] = rng.uniform(
                    game_map.terrain.playable_area[:2], game_map.terrain.playable_area[2:]
                )
            simulator.apply_actions(actions)
        missiles = game["missiles"][: game["missile_count"]]
        shooters = {
            missile["target_tag"]: missile["attacker_tag"]
            for missile in missiles
            if missile["impact_time"] <= game["loop"] + 1
        }
        simulator.advance(simulator.all_env_indices, 1)
        dead = table[~np.isin(table["tag"], simulator.get_units(simulator.all_env_indices)[0]["tag"])]
        yield from (
            Death(game["loop"], unit["unit_type"] == unit_types.MARINE, shooters.get(unit["tag"]))
            for unit in dead
        )
        table = simulator.get_units(simulator.all_env_indices)[0]
        if (dead["unit_type"] == unit_types.ROACH).any() and len(dead) > len(table) / 2:  # A new wave.
            return


def compute_metrics(episodes: Iterable[list[Death]]) -> dict[str, float]:
    intervals, killer_intervals, dead = list[int](), list[int](), Counter[bool]()
    for deaths in (episodes := list(episodes)):
        marines = [death for death in deaths if death.is_marine]
        intervals += np.diff([death.loop for death in marines]).tolist()
        for killer in {death.killer for death in marines} - {None}:
            killer_intervals += [
                later - earlier
                for earlier, later in pairwise(death.loop for death in marines if death.killer == killer)
            ]
        dead.update(death.is_marine for death in deaths)
    return {
        "loops between one roach's kills with successive shots": np.mean(
            [loops for loops in killer_intervals if loops < 48]
        ),
        "median loops between one roach's kills": np.median(killer_intervals),
        "median loops between marines' deaths": np.median(intervals),
        "mean loops between marines' deaths": np.mean(intervals),
        "roaches killed in a game": dead[False] / len(episodes),
    }


if __name__ == "__main__":
    simulated = compute_metrics(list(simulate_episode(seed)) for seed in range(300))
    for name, real in compute_metrics(load_real_episodes(Path(sys.argv[1]))).items():
        print(f"{name:55} real {real:5.1f}, simulator {simulated[name]:5.1f}")
