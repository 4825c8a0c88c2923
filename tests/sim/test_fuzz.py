"""Random commands of both players never break the simulator's invariants.

For a longer run with bounds checks, which needs an empty cache:
XDG_CACHE_HOME=$(mktemp -d) NUMBA_BOUNDSCHECK=1 python -m tests.sim.test_fuzz SECONDS
"""

import sys
import time
from itertools import count

import numpy as np
import pytest

from hbot.game.observation import create_actions
from hbot.game.rules import PATHABLE
from hbot.game.tables import flags, records
from hbot.game.tables.loader import load_tables
from hbot.sim import action_results, state
from hbot.sim.map_data import CLIFF
from tests.sim.scenario import Scenario

SIZE, CLIFF_ROW, INITIAL_RESOURCES = 64, 44, 20_000
BASES = {
    "Terran": ("OrbitalCommand", "Barracks", "SupplyDepot", "Refinery", "SCV"),
    "Zerg": ("Hatchery", "CreepTumorBurrowed", "SpineCrawler", "Extractor", "Drone"),
    "Protoss": ("Nexus", "WarpGate", "Pylon", "Assimilator", "Probe"),
}


def list_types(race, has_footprint):
    """Return the types that take commands and can be spawned anywhere."""
    return [
        name
        for name, unit in load_tables().units.items()
        if unit["race"] == race
        and unit["abilities"]
        and bool(unit.get("width")) == has_footprint
        and "GAS_STRUCTURE" not in unit["flags"]
    ]


def create_random_scenario(rng):
    units = []
    for owner, x in ((1, 16), (2, 48)):
        race = str(rng.choice(list(BASES)))
        townhall, second, third, gas_structure, worker = BASES[race]
        units += [(owner, townhall, x + 0.5, 12.5), (owner, second, x - 6, 19), (owner, third, x - 3, 22)]
        units += [(0, "MineralField", x + dx, 5.5, {"resource_amount": 60}) for dx in (-2, 0, 2)]
        units += [(0, "VespeneGeyser", x + dx, 12.5) for dx in (-6.5, 7.5)]
        units += [(owner, gas_structure, x + 7.5, 12.5), (owner, worker, x, 8, {"count": 8})]
        for index, name in enumerate(rng.choice(list_types(race, True), 6).tolist()):
            units.append((owner, name, x - 9 + 8 * (index % 3), 27 + 6 * (index // 3)))
        for name in rng.choice(list_types(race, False), 20).tolist():
            units.append((owner, name, x + rng.uniform(-12, 12), int(rng.choice([18, 39, 50]))))
    cliff = "#" * 28 + "," * 8 + "#" * 28
    rows = range(SIZE - 1, -1, -1)
    scenario = Scenario(
        *units,
        upgrades=[name for name in load_tables().upgrades if rng.random() < 0.5],
        minerals=INITIAL_RESOURCES,
        vespene=INITIAL_RESOURCES,
        extra_supply=(extra_supply := int(rng.integers(100))),
        seed=int(rng.integers(2**40)),
        fog=bool(rng.integers(2)),
        terrain="\n".join(cliff if y == CLIFF_ROW else "." * SIZE for y in rows),
        heights="\n".join(("cf" if y > CLIFF_ROW else "bf") * SIZE for y in rows),
    )
    scenario.players["tech_counts"][1:] += 1  # Every tech requirement is met.
    return scenario, extra_supply


def sample_actions(scenario, owner, rng, action_count):
    """Most actions use one of the unit's abilities, with a target nearby of the expected form."""
    game, data = scenario.simulator.states[0], scenario.simulator.data[0]
    slots, units = np.flatnonzero(game["flags"]), game["units"]
    actors = slots[units["owner"][slots] == owner]
    actors = rng.choice(actors if len(actors) else slots, action_count)
    unit_types = data["unit_types"][game["unit_types"][actors]]
    indices = rng.integers(unit_types["ability_count"].clip(1))
    ability_ids = unit_types["abilities"][np.arange(action_count), indices]
    is_arbitrary = rng.random((4, action_count)) < 0.05
    ability_ids[is_arbitrary[0]] = rng.integers(len(scenario.tables.abilities), size=is_arbitrary[0].sum())
    abilities = data["abilities"][ability_ids]
    forms = np.where(is_arbitrary[1], rng.integers(1, 6, action_count), abilities["target"])
    is_heads = rng.random(action_count) < 0.5
    has_unit = (forms == records.UNIT) | (forms == records.POINT_OR_UNIT) & is_heads
    has_point = ~has_unit & (forms != records.NO_TARGET) & ((forms != records.POINT_OR_NONE) | is_heads)

    actions = create_actions(action_count)
    actions["unit"], actions["queue"] = units["tag"][actors], rng.random(action_count) < 0.3
    is_generic = is_arbitrary[2] & (abilities["generic_id"] != 0)
    actions["ability"] = np.where(is_generic, abilities["generic_id"], abilities["api_id"])
    spread = np.where(is_arbitrary[3], 40, 5)
    x, y = (units[axis][actors] + rng.normal(0, spread) for axis in "xy")
    nearest = slots[np.hypot(units["x"][slots] - x[:, None], units["y"][slots] - y[:, None]).argmin(axis=1)]
    actions["target"] = units["tag"][nearest] * has_unit
    actions["x"][has_point], actions["y"][has_point] = x[has_point], y[has_point]
    return actions


def check_accounting(game, abilities, units, unit_types, extra_supply):
    is_active = np.arange(state.MAX_ORDERS) < units["order_count"][:, None]
    supply = unit_types["food_required"] + (units["orders"]["reserved_supply"] * is_active).sum(axis=1)
    for owner in (1, 2):
        player, is_owned = game["players"][owner], units["owner"] == owner
        for name in ("minerals", "vespene"):
            assert player[name] == INITIAL_RESOURCES + player[f"collected_{name}"] - player[f"spent_{name}"]
            assert player[name] >= 0
            orders = units["orders"][is_active & is_owned[:, None]]
            assert player[f"spent_{name}"] >= abilities[name][orders["ability"][orders["is_paid"]]].sum()
        provided = units["stats"][is_owned & (units["build_progress"] >= 1), records.FOOD_PROVIDED]
        assert player["supply_used"] == supply[is_owned].sum()
        assert player["supply_provided"] == extra_supply + provided.sum()
        assert player["unit_count"] == is_owned.sum()
        assert player["structure_count"] == np.count_nonzero(
            unit_types["flags"][is_owned] & flags.PREVENTS_DEFEAT
        )
        assert player["tech_counts"].min() >= 1
    assert (units["energy"] >= 0).all()
    assert (units["energy"] <= unit_types["max_energy"])[unit_types["max_energy"] > 0].all()


def check_positions(game, slots, units, unit_types):
    x, y, unit_flags = units["x"], units["y"], game["flags"][slots]
    assert ((x >= 1) & (x < SIZE - 1) & (y >= 1) & (y < SIZE - 1)).all()
    cells = game["cells"][y.astype(int) * SIZE + x.astype(int)]
    is_on_ground = (unit_types["width"] == 0) & (unit_flags & (flags.FLYING | state.INSIDE) == 0)
    is_pathable = cells & np.where(unit_flags & flags.JUMPS_CLIFFS, PATHABLE | CLIFF, PATHABLE) != 0
    assert not slots[is_on_ground & ~is_pathable].tolist()
    is_solid = (unit_types["width"] > 0) & (unit_flags & flags.PATHABLE_FOOTPRINT == 0)
    assert not slots[is_solid & is_pathable].tolist()


def check_references(game, slots, units, unit_types):
    is_active = np.arange(state.MAX_ORDERS) < units["order_count"][:, None]
    assert (units["order_count"] <= state.MAX_ORDERS).all()
    references = {name: units[name] for name in units.dtype.names if name.endswith(("_slot", "_target"))}
    for name, values in (references | {"order": units["orders"]["target"][is_active]}).items():
        assert game["flags"][values[values != state.NO_UNIT]].all(), name
    is_loaded = units["transport_slot"] != state.NO_UNIT
    cargo = np.bincount(
        units["transport_slot"][is_loaded], unit_types["cargo_size"][is_loaded], slots[-1] + 1
    )
    assert (units["cargo_used"] == cargo[slots]).all()
    assert (units["state"][is_loaded] == state.LOADED).all()


def check_event_queue(game, slots, units):
    times, event_slots = (game[name][: game["event_count"]] for name in ("event_times", "event_slots"))
    assert (np.diff(times) <= 0).all()
    assert (times >= game["now"]).all()
    assert sorted(event_slots) == slots[units["is_scheduled"] != 0].tolist()
    is_timed = np.isin(units["state"], [state.READY, state.WALKING, state.ARRIVED, state.HARVESTING])
    assert units["is_scheduled"][is_timed].all()
    is_stalled = (units["state"] == state.IDLE) & (units["order_count"] > 0)
    assert not slots[is_stalled & (game["flags"][slots] & flags.STRUCTURE == 0)].tolist()


def check_spatial_index(game, slots):
    nodes, listed_slots = game["index_nodes"], []
    is_occupied = np.unpackbits(game["occupied_buckets"].view(np.uint8), axis=1, bitorder="little")
    for owner, bucket in np.argwhere(is_occupied):
        previous, slot = state.NO_UNIT, game["buckets"][owner, bucket]
        while slot != state.NO_UNIT:
            assert nodes[["owner", "bucket", "previous_slot"]][slot].tolist() == (owner, bucket, previous)
            listed_slots.append(slot)
            previous, slot = slot, nodes["next_slot"][slot]
    assert sorted(listed_slots) == slots.tolist()
    assert (nodes["owner"][slots] == game["units"]["owner"][slots]).all()


def play_random_game(seed, step_count):
    """Return the API ids of the accepted actions."""
    rng, accepted_abilities = np.random.default_rng(seed), set()
    scenario, extra_supply = create_random_scenario(rng)
    game, action_count = scenario.simulator.states[0], rng.integers(1, 12)
    for step in range(step_count):
        for owner in (1, 2):
            actions = sample_actions(scenario, owner, rng, action_count)
            is_accepted = scenario.simulator.apply_actions(actions, owner) == action_results.SUCCESS
            accepted_abilities.update(actions["ability"][is_accepted].tolist())
        scenario.advance(int(rng.integers(1, 17)))
        slots = np.flatnonzero(game["flags"])
        units, unit_types = (
            game["units"][slots],
            scenario.simulator.data["unit_types"][0, game["unit_types"][slots]],
        )
        check_accounting(game, scenario.simulator.data["abilities"][0], units, unit_types, extra_supply)
        check_positions(game, slots, units, unit_types)
        check_references(game, slots, units, unit_types)
        check_event_queue(game, slots, units)
        check_spatial_index(game, slots)
        if step % 20 == 0:
            game["units"]["energy"][slots] = unit_types["max_energy"]
    return accepted_abilities


@pytest.mark.parametrize("seed", range(8))
def test_random_commands_preserve_invariants(seed):
    assert len(play_random_game(seed, 200)) > 20


if __name__ == "__main__":
    abilities = play_random_game(0, 400)  # It may compile.
    end_time = time.monotonic() + float(sys.argv[1])
    for game_seed in count(1):
        abilities |= play_random_game(game_seed, 400)
        print(f"seed {game_seed} passed; {len(abilities)} abilities accepted so far", flush=True)
        if time.monotonic() > end_time:
            break
