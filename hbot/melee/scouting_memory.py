"""The enemy units that a player has seen, and has no reason to believe destroyed."""

import numpy as np

from hbot.game.player_view import PlayerView
from hbot.melee import unit_properties as properties
from hbot.melee.flat_tables import compute_distances, compute_keys
from hbot.melee.unit_properties import get_positions, get_vitality

SIGHTING = np.dtype(
    [
        *((name, np.int64) for name in ("key", "env_index", "row", "unit_type", "game_loop")),
        ("position", np.complex64),
        *((name, np.float32) for name in ("vitality_fraction", "build_progress")),
    ]
)
UNIT_EXPIRY_LOOPS = 3000  # A mobile unit is forgotten after this long out of sight.
RECENT_LOOPS = 40
STRUCTURE_CHECK_RADIUS = 9.0  # A missing structure is looked for only this near to an own unit.
_SURROUNDINGS = np.array([0, 2.5, -2.5, 2.5j, -2.5j])


class ScoutingMemory:
    def __init__(self, num_envs: int) -> None:
        self._sightings = np.zeros(0, SIGHTING)
        self.has_observed_type = np.zeros((num_envs, properties.TYPE_COUNT), bool)

    def reset(self, env_index: int) -> None:
        self._sightings = self._sightings[self._sightings["env_index"] != env_index]
        self.has_observed_type[env_index] = False

    def update(self, view: PlayerView) -> np.ndarray:
        """Return the `SIGHTING` of each known enemy in the games of `view`, ordered by `row`."""
        env_indices, loops = view.players["env_index"], view.players["game_loop"]
        enemies = view.enemies[properties.IS_TARGET[view.enemies["unit_type"]]]
        rows, types = enemies["row"], enemies["unit_type"]
        visible = np.zeros(len(enemies), SIGHTING)
        visible["key"], visible["env_index"] = (
            compute_keys(env_indices[rows], enemies["tag"]),
            env_indices[rows],
        )
        visible["row"], visible["unit_type"], visible["game_loop"] = rows, types, loops[rows]
        visible["position"], visible["build_progress"] = get_positions(enemies), enemies["build_progress"]
        visible["vitality_fraction"] = get_vitality(enemies) / properties.MAX_VITALITY[types]
        self.has_observed_type[visible["env_index"], types] = True

        row_by_env = np.full(len(self.has_observed_type), -1)
        row_by_env[env_indices] = np.arange(len(env_indices))
        self._sightings["row"] = row_by_env[self._sightings["env_index"]]
        is_in_view = self._sightings["row"] >= 0
        hidden = self._sightings.compress(is_in_view & ~np.isin(self._sightings["key"], visible["key"]))
        known = _concatenate(hidden.compress(~_find_obsolete(view, hidden)), visible)
        known = known.take(known["row"].argsort(kind="stable"))
        self._sightings = _concatenate(self._sightings.compress(~is_in_view), known)
        return known


def _concatenate(*tables: np.ndarray) -> np.ndarray:
    """As bytes, since numpy copies structured arrays field by field."""
    return np.concatenate([table.view(np.uint8) for table in tables]).view(SIGHTING)


def _find_obsolete(view: PlayerView, hidden: np.ndarray) -> np.ndarray:
    """A unit that has just disappeared is taken for dead if it was damaged or could not have left vision."""
    rows, positions = hidden["row"], hidden["position"]
    ages = view.players["game_loop"][rows] - hidden["game_loop"]
    is_structure = properties.IS_STRUCTURE[hidden["unit_type"]]
    is_obsolete, is_suspect = ~is_structure & (ages > UNIT_EXPIRY_LOOPS), ages <= RECENT_LOOPS
    units = view.units
    distances = compute_distances(
        rows[is_structure], positions[is_structure], units["row"], get_positions(units), len(view.players)
    )
    is_suspect[is_structure] |= distances.min(1) < STRUCTURE_CHECK_RADIUS
    needs_surroundings = ~is_structure & (hidden["vitality_fraction"] >= 1)
    for row in set(rows[is_suspect].tolist()):
        indices, grid = np.flatnonzero(is_suspect & (rows == row)), view.read_visibility(row)
        points = positions[indices, None] + _SURROUNDINGS * needs_surroundings[indices, None]
        cells = np.ravel_multi_index((points.imag.astype(int), points.real.astype(int)), grid.shape, "clip")
        is_obsolete[indices] = grid.take(cells).all(1)
    return is_obsolete
