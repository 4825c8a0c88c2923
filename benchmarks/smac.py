"""Plays SMAC's scenarios with two scripted policies: python -m benchmarks.smac FILE [--json]

`smac.scenarios` in the file has the real game's wins of 10 for each policy. Every 2 loops, each unit of
player 1 attacks the `closest` enemy or the `weakest`, and medivacs heal the most damaged ally.
"""

import argparse
import json
from pathlib import Path

import numpy as np
from sc2.ids.ability_id import AbilityId

from benchmarks.arena import Arena
from hbot import file_io
from hbot.game import maps
from hbot.game.tables import flags, records

POLICIES = ("closest", "weakest")
ORDER_PERIOD = 2


def order_player(arena: Arena, policy: str) -> None:
    units, is_own, is_enemy = arena.units, arena.select_units(1), arena.select_units(2)
    unit_types = arena.map.game_data["unit_types"][0]
    unit_flags, is_armed = (
        unit_types["flags"][arena.unit_types],
        unit_types["weapon_count"][arena.unit_types] > 0,
    )
    planes = arena.map.game_data["weapons"]["filter"]["any_of"][0][unit_types["weapons"][arena.unit_types, 0]]
    if policy == "closest":
        costs = np.hypot(*(units[axis][:, :, None] - units[axis][:, None] for axis in "xy"))
    else:
        costs = (units["stats"][..., records.MAX_HEALTH] - units["damage_taken"])[:, None]
    can_attack = is_enemy[:, None] & (planes[:, :, None] & unit_flags[:, None] != 0)
    targets = np.where(can_attack, costs, np.inf).argmin(axis=2)
    arena.order_at_units(1, is_own & can_attack.any(axis=2), AbilityId.ATTACK, targets)

    damage = np.where(is_own & (unit_flags & flags.BIOLOGICAL != 0), units["damage_taken"], 0)
    targets = np.broadcast_to(damage.argmax(axis=1, keepdims=True), damage.shape)
    is_healer = is_own & ~is_armed & damage.any(axis=1, keepdims=True)
    arena.order_at_units(1, is_healer, AbilityId.MEDIVACHEAL_HEAL, targets)


def count_wins(name: str, policy: str, game_count: int) -> int:
    document = file_io.read_toml(maps.get_bundled_scenarios()[name])
    del document["max_game_loops"]  # The real games had no time limit.
    arena = Arena(game_count, document.pop("overrides", {}), **document)
    while not arena.simulator.terminated.all():
        order_player(arena, policy)
        arena.advance(ORDER_PERIOD)
    return int(np.count_nonzero(arena.simulator.winners == 1))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    parser.add_argument("--games", type=int, default=20, help="for each scenario and policy")
    arguments = parser.parse_args()
    source, results = json.loads(arguments.file.read_bytes())["smac"], []
    for name, scenario in source["scenarios"].items():
        for policy in POLICIES:
            if (real := scenario.get(f"{policy}_wins_of_10")) is not None:
                simulated = 10 * count_wins(name, policy, arguments.games) / arguments.games
                results.append({"scenario": name, "policy": policy, "real": real, "simulator": simulated})
    error = round(float(np.mean([abs(row["real"] - row["simulator"]) for row in results])), 3)
    if arguments.json:
        print(json.dumps({"wins_of_10_error": error, "results": results}))
        return
    for row in results:
        print("{scenario:18} {policy:8} real {real:2}, simulator {simulator:4.1f}".format(**row))
    print(f"mean error: {error} wins of 10")


if __name__ == "__main__":
    main()
