"""Fills bases through `Placer`, and checks the result against the simulator.

python -m benchmarks.placement [--games N] [--play AGENT] [MAP]...

With --play, the macro plays each game to its goal instead, around a reserved area.
"""

import argparse
import statistics
import time
from collections import Counter
from collections.abc import Iterable

import numpy as np
from scipy import ndimage

from hbot.envs.macro_games import MacroGames
from hbot.game.duel import RACES
from hbot.game.maps import Map, load_map
from hbot.game.rules import PATHABLE
from hbot.game.tables import flags
from hbot.macro.agents import load_macro_agent
from hbot.macro.placement import Placer, geometry, get_layout
from hbot.macro.placement.footprints import get_boxes, get_type_columns, select_structures
from hbot.sim import action_results
from hbot.sim.kernels import debug, queries
from hbot.sim.simulator import Simulator
from hbot.sim.simulator_view import SimulatorView

FIRST_SEED, RESERVED_SIZE = 1000, 2
SMALL_STRUCTURES = {
    "Terran": "SupplyDepot",
    "Zerg": "Spire",
    "Protoss": "Pylon",
}  # The best position is reserved.
# Enough for 200 supply, with 15 production structures.
BUILD_ORDERS = {
    "Terran": [
        *["SupplyDepot", "Barracks", "SupplyDepot"] * 10,
        *["Factory", "Starport"] * 3,
        *["EngineeringBay", "Armory", "Bunker", "MissileTurret"] * 2,
        *["GhostAcademy", "FusionCore", "SensorTower"],
    ],
    "Protoss": [
        *["Pylon", "Gateway", "Pylon"] * 10,
        *["RoboticsFacility", "Stargate", "Forge"] * 3,
        *["CyberneticsCore", "TwilightCouncil", "DarkShrine", "FleetBeacon", "RoboticsBay"],
        *["PhotonCannon", "ShieldBattery"] * 2,
    ],
    "Zerg": [
        *["SpawningPool", "RoachWarren", "BanelingNest", "HydraliskDen", "Spire", "InfestationPit"],
        *["EvolutionChamber", "Hatchery", "SpineCrawler", "SporeCrawler"] * 3,
        *["LurkerDenMP", "UltraliskCavern", "NydusNetwork"],
    ],
}


class PlacementGame:
    """A one-player game in which structures appear at once."""

    def __init__(
        self, game_map: Map, race: str, simulator: Simulator | None = None, env_index: int = 0
    ) -> None:
        self.race, self.tables, self.simulator = (
            race,
            game_map.tables,
            simulator or Simulator([game_map], [0]),
        )
        self._env_index = env_index
        self.layout = get_layout(self.create_view(), 0)
        self.placer = Placer(self.layout, race)
        self.call_seconds: list[float] = []
        self._initial_cells = self._read_pathable_cells()

    def create_view(self) -> SimulatorView:
        return SimulatorView(self.simulator, np.array([self._env_index]))

    def create_unit(self, name: str, position: Iterable[float], owner: int = 1) -> None:
        simulator, unit_type = self.simulator, self.tables.unit_type_by_name[name]
        assert debug.create_unit(simulator.states, simulator.data, unit_type, owner, *map(float, position))

    def is_legal(self, name: str, position: np.ndarray) -> bool:
        ability = self.tables.record[0]["unit_types"]["creation_ability"][self.tables.unit_type_by_name[name]]
        query = np.array([(ability, 0, *position)], queries.PLACEMENT_QUERY)
        queries.check_placements(self.simulator.states, self.simulator.data, 1, False, query)
        return bool(query["result"][0] == action_results.SUCCESS)

    def list_positions(self, name: str, use_wall: bool = False) -> np.ndarray:
        view = self.create_view()
        _ = view.units, view.enemies  # An agent has read both already.
        start = time.process_time()
        positions = self.placer.list_positions(view, 0, self.tables.unit_type_by_name[name], use_wall)
        self.call_seconds.append(time.process_time() - start)
        return positions

    def fill_bases(self, base_count: int, use_wall: bool, generator: np.random.Generator) -> Counter[str]:
        """Build at a random one of the listed positions, and return the count of each kind of fault."""
        faults = Counter[str]()
        for _ in range(base_count - 1):
            self.create_unit(RACES[self.race].townhall, self.placer.list_expansions(self.create_view(), 0)[0])
        self.simulator.advance(self.simulator.all_env_indices, 16)  # Updates the vision.
        for name in BUILD_ORDERS[self.race]:
            positions = self.list_positions(name, use_wall)
            if not len(positions) and self.race == "Protoss":
                self.create_unit("Pylon", self.list_positions("Pylon")[0])
                positions = self.list_positions(name)
            faults["illegal"] += sum(not self.is_legal(name, position) for position in positions)
            if len(positions):
                self.create_unit(name, generator.choice(positions))
            else:
                faults[f"no position for {name}"] += 1
        return +(faults + self.count_obstructions(use_wall))

    def count_obstructions(self, use_wall: bool) -> Counter[str]:
        columns, structures = get_type_columns(), select_structures(self.create_view().units)
        structures = structures[columns.is_blocking[structures["unit_type"]]]
        unit_types = structures["unit_type"]
        boxes = get_boxes(unit_types, geometry.get_positions(structures))
        hosts = boxes[columns.has_add_on[unit_types]].tolist()
        add_ons = np.array([geometry.get_add_on_box(box) for box in hosts]).reshape(-1, 4)
        is_add_on = columns.flags[unit_types] & flags.ADD_ON != 0
        wall = self.layout.get_wall(self.race)
        wall_boxes = np.array([geometry.get_box(x, y, 3 if x % 1 else 2) for _, x, y in wall]).reshape(-1, 4)
        faults = Counter(
            add_on_slot=int(geometry.find_overlaps(add_ons, boxes[~is_add_on]).sum()),
            wall=int((geometry.find_overlaps(wall_boxes, boxes) != use_wall).sum()),
        )
        # Every add-on exists, and the wall's depots are lowered.
        cells, initial_cells = self._read_pathable_cells(), self._initial_cells.copy()
        geometry.fill_boxes(cells, add_ons.tolist(), False)
        geometry.fill_boxes(cells, [box for box in wall_boxes.tolist() if box[2] - box[0] == 2], True)
        # Only a townhall's corner cells are pathable, and they are not where units stand.
        geometry.fill_boxes(cells, boxes[columns.flags[unit_types] & flags.TOWNHALL != 0].tolist(), False)
        ramp_distances = np.where(cells, self.layout.ground_distances, geometry.UNREACHABLE)
        home = np.unravel_index(ramp_distances.argmin(), cells.shape)
        initial_labels, labels = ndimage.label(initial_cells)[0], ndimage.label(cells)[0]
        is_connected = labels == np.bincount(labels[cells]).argmax()
        faults["enclosed_cells"] = int(
            (cells & ~is_connected & (initial_labels == initial_labels[home])).sum()
        )
        # A ramp is diagonal, so a large unit passes its wall without standing on 2x2 cells.
        geometry.fill_boxes(cells, wall_boxes.tolist(), True)
        wide_cells = geometry.find_fitting_origins(cells, 2, 2)
        labels = ndimage.label(wide_cells, np.ones((3, 3)))[0]
        is_connected = labels == np.bincount(labels[wide_cells]).argmax()
        faults["no_wide_exit"] = sum(
            not geometry.slice_box(is_connected, (left - 2, bottom - 2, right + 1, top + 1)).any()
            for left, bottom, right, top in boxes[
                columns.flags[unit_types] & flags.GAS_STRUCTURE == 0
            ].tolist()
        )
        return faults

    def _read_pathable_cells(self) -> np.ndarray:
        game = self.simulator.states[self._env_index]
        cells = game["cells"][: game["height"] * game["width"]]
        return cells.reshape(game["height"], game["width"]) & PATHABLE != 0


def play_games(game_map: Map, race: str, agent_name: str, game_count: int) -> Counter[str]:
    """Return the count of each kind of fault, when the macro has met its goals."""
    agent, faults = load_macro_agent(race, agent_name), Counter[str]()
    games = MacroGames.from_seeds(game_map, agent, range(FIRST_SEED, FIRST_SEED + game_count))
    checks = [PlacementGame(game_map, race, games.simulator, index) for index in range(game_count)]
    centers = [
        check.placer.list_positions(
            check.create_view(), 0, check.tables.unit_type_by_name[SMALL_STRUCTURES[race]]
        )[0]
        for check in checks
    ]
    for index, center in enumerate(centers):
        games.player.memory.placers[index].reserve_area(center, RESERVED_SIZE)
    faults["goal_not_met"] = int(np.isinf(games.play_to_goals(agent.controller)).sum())
    for check, center, goal in zip(checks, centers, games.player.memory.goals, strict=True):
        structures = select_structures(check.create_view().units)
        boxes = get_boxes(structures["unit_type"], geometry.get_positions(structures))
        faults["reserved_area"] += int(
            geometry.find_overlaps(boxes, np.array([geometry.get_area_box(center, RESERVED_SIZE)])).sum()
        )
        faults += check.count_obstructions(goal.wall)
    return +faults


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("maps", nargs="*", default=["Macro"])
    parser.add_argument("--games", type=int, default=34, help="for each map and race")
    parser.add_argument("--play", metavar="AGENT")
    arguments = parser.parse_args()
    for game_map in map(load_map, arguments.maps):
        for race in RACES:
            if arguments.play:
                faults = play_games(game_map, race, arguments.play, arguments.games)
                print(f"{game_map.name} {race}: faults {dict(faults)}", flush=True)
                continue
            faults, call_seconds, setup_seconds = Counter[str](), [], []
            for seed in range(arguments.games):
                solo_map, start = game_map.create_solo(race, seed), time.process_time()
                game = PlacementGame(solo_map, race)
                setup_seconds.append(time.process_time() - start)
                faults += game.fill_bases(2 + seed % 3, seed % 2 == 0, np.random.default_rng(seed))
                call_seconds += game.call_seconds
            median, maximum = 1e6 * statistics.median(call_seconds), 1e6 * max(call_seconds)
            print(
                f"{game_map.name} {race}: faults {dict(faults)}; setup at most {max(setup_seconds):.2f} s; "
                f"call {median:.0f} us, at most {maximum:.0f} us"
            )


if __name__ == "__main__":
    main()
