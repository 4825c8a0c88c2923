"""The simulator's speed in late economies and small fights, on one core: python -m benchmarks.workloads"""

import math
import time
from pathlib import Path
from typing import Any

import numpy as np
from sc2.ids.ability_id import AbilityId

from hbot.game import duel, maps
from hbot.game.ladder_generator import generate_layout
from hbot.game.observation import create_actions
from hbot.game.tables import flags
from hbot.sim.kernels import debug
from hbot.sim.simulator import Simulator

GAME_COUNT = 64
BASE_COUNT, WORKERS_PER_BASE, ECONOMY_STEP, ECONOMY_LOOPS = 4, 16, 16, 1600
# By race: the army and the structures of a game at 200 supply, other than townhalls.
LATE_GAME_UNITS = {
    "Terran": {"Marine": 80, "SiegeTank": 12, "Medivac": 10, "SupplyDepot": 18, "Barracks": 10},
    "Zerg": {"Zergling": 80, "Roach": 44, "Queen": 4, "Overlord": 22, "EvolutionChamber": 6},
    "Protoss": {"Zealot": 30, "Stalker": 38, "Pylon": 18, "Gateway": 10},
}
FIGHTS = {
    "3m": ({"Marine": 3}, {"Marine": 3}),
    "3s5z": ({"Stalker": 3, "Zealot": 5}, {"Stalker": 3, "Zealot": 5}),
    "27m_vs_30m": ({"Marine": 27}, {"Marine": 30}),
}
FIGHT_STEP, FIGHT_ROUNDS = 8, 4


def order_units(
    simulator: Simulator, owner: int, mask: np.ndarray, ability: AbilityId, **targets: Any
) -> None:
    """`mask` is [games, slots], and `targets` are fields of `ACTION`."""
    actions = create_actions(int(mask.sum()))
    actions["env_index"], actions["unit"] = (
        mask.nonzero()[0],
        simulator.states["units"]["tag"][mask.nonzero()],
    )
    actions["ability"] = ability.value
    for name, values in targets.items():
        actions[name] = values
    simulator.apply_actions(actions, owner)


def create_economy(race: str) -> Simulator:
    """Return one-player games on Melee's terrain, with saturated mineral lines and an idle army."""
    melee, bases = maps.load_map("Melee"), generate_layout(0).base_locations[: 2 * BASE_COUNT : 2]
    spawns = melee.spawns[melee.spawns["owner"] == 0]
    game_map = maps.Map(**{**melee.__getstate__(), "spawns": spawns, "allowed_unit_types": None})
    simulator, (townhall, worker) = Simulator([game_map] * GAME_COUNT, range(GAME_COUNT)), duel.RACES[race]
    center, rng = game_map.terrain.center, np.random.default_rng(0)
    for env_index in range(GAME_COUNT):
        games, state = simulator.states[env_index : env_index + 1], simulator.states[env_index]
        placements = [(name, base) for base in bases for name in [townhall] + [worker] * WORKERS_PER_BASE]
        for name, count in LATE_GAME_UNITS[race].items():
            points = center + rng.uniform(-20, 20, (count, 2))
            placements += [(name, point) for point in points]
        for name, (x, y) in placements:
            debug.create_unit(
                games, simulator.data, game_map.tables.get_unit_type(name), 1, float(x), float(y)
            )
        units = state["units"]
        fields = np.flatnonzero(state["flags"] & flags.MINERAL_FIELD)
        is_worker = np.zeros((GAME_COUNT, len(state["flags"])), bool)
        is_worker[env_index] = state["flags"] & flags.WORKER != 0
        targets = []
        for base in bases:
            distances = [math.dist(base, (units["x"][slot], units["y"][slot])) for slot in fields]
            targets += [*units["tag"][fields[np.argsort(distances)[: WORKERS_PER_BASE // 2]]]] * 2
        order_units(simulator, 1, is_worker, AbilityId.HARVEST_GATHER, target=targets)
    simulator.advance(simulator.all_env_indices, 480)
    return simulator


def measure_economy(simulator: Simulator) -> float:
    """Return game loops per second of process time."""
    start_time = time.process_time()
    for _ in range(ECONOMY_LOOPS // ECONOMY_STEP):
        simulator.advance(simulator.all_env_indices, ECONOMY_STEP)
    return GAME_COUNT * ECONOMY_LOOPS / (time.process_time() - start_time)


def create_fight(name: str) -> Simulator:
    units = [
        {"type": type_name, "owner": owner, "count": count, "formation": "cluster", "positions": [[x, 16]]}
        for owner, x, army in zip((1, 2), (9, 23), FIGHTS[name], strict=True)
        for type_name, count in army.items()
    ]
    document = {"version": 2, "size": [32, 32], "max_game_loops": 1600, "victory": "units", "units": units}
    return Simulator([maps.build_map(document, Path("Fight.toml"))] * GAME_COUNT, range(GAME_COUNT))


def measure_fight(simulator: Simulator) -> tuple[float, float]:
    """Both sides attack-move. Return game loops per second, and microseconds per reset."""
    loop_count, reset_seconds, seconds = 0, 0.0, 0.0
    for round_index in range(FIGHT_ROUNDS):
        start_time = time.process_time()
        simulator.reset(simulator.all_env_indices, simulator.all_env_indices + round_index * GAME_COUNT)
        reset_seconds += time.process_time() - start_time
        owners = simulator.states["units"]["owner"][:, : simulator.states["slot_limit"].max()]
        for owner, x in ((1, 23), (2, 9)):
            order_units(simulator, owner, owners == owner, AbilityId.ATTACK, x=x, y=16)
        start_time = time.process_time()
        while not simulator.terminated.all():
            simulator.advance(simulator.all_env_indices, FIGHT_STEP)
        seconds += time.process_time() - start_time
        loop_count += simulator.game_loops.sum()
    return loop_count / seconds, 1e6 * reset_seconds / (FIGHT_ROUNDS * GAME_COUNT)


def main() -> None:
    for race in duel.RACES:
        print(f"{race} economy: {measure_economy(create_economy(race)):,.0f} game loops per second")
    for name in FIGHTS:
        rate, reset_microseconds = measure_fight(create_fight(name))
        print(f"{name}: {rate:,.0f} game loops per second, {reset_microseconds:.0f} microseconds per reset")


if __name__ == "__main__":
    main()
