"""Where the armies, the threats and the targets are at one game loop, as far as a player knows."""

from functools import cached_property

import numpy as np

from hbot.game.player_view import PlayerView
from hbot.melee import unit_properties as properties
from hbot.melee.flat_tables import compute_distances, find_minimum_by_row, sum_by_row
from hbot.melee.layout_batch import LayoutBatch
from hbot.melee.orders import NO_POINT
from hbot.melee.scouting_memory import RECENT_LOOPS
from hbot.melee.unit_properties import STRENGTH, get_positions

THREAT_RADIUS, PROXY_RADIUS = 13.0, 22.0  # From an own structure, for an enemy unit and an enemy structure.
WORKER_STRENGTH, MIN_THREAT_STRENGTH = 30.0, 70.0  # So two scouting workers are no threat.
LOCAL_RADIUS, LOCAL_LOOPS = 20.0, 240  # Enemies this near to the army, seen this recently, oppose it.
CONTACT_RADIUS = 13.0


class TacticalState:
    """Per-game arrays are indexed by the view's rows. A missing point is NaN."""

    def __init__(self, view: PlayerView, sightings: np.ndarray, layouts: LayoutBatch) -> None:
        self.view, self.sightings, self.layouts = view, sightings, layouts
        self.row_count, self.env_indices = len(view.players), view.players["env_index"]
        units = self.units = view.units
        self.rows, self.types, self.positions = (
            units["row"].copy(),
            units["unit_type"].copy(),
            get_positions(units),
        )
        self.is_free = (units["is_reserved"] == 0) & (units["build_progress"] >= 1)
        self.is_army = properties.IS_ARMY[self.types] & ~properties.IS_QUEEN[self.types] & self.is_free
        self.army = np.flatnonzero(self.is_army)  # Indices into `units`.
        self.sighting_ages = view.players["game_loop"][sightings["row"]] - sightings["game_loop"]

    def sum_units(self, values: np.ndarray) -> np.ndarray:
        return sum_by_row(self.rows, values, self.row_count)

    def sum_sightings(self, values: np.ndarray) -> np.ndarray:
        return sum_by_row(self.sightings["row"], values, self.row_count)

    @cached_property
    def army_strengths(self) -> np.ndarray:
        return self.sum_units(STRENGTH[self.types] * self.is_army)

    @cached_property
    def rally_points(self) -> np.ndarray:
        """The front of the own base that is nearest to the enemy."""
        is_townhall, layouts = properties.IS_TOWNHALL[self.types], self.layouts
        rows = self.rows[is_townhall]
        env_indices = self.env_indices[rows]
        bases = layouts.find_nearest_bases(env_indices, self.positions[is_townhall])
        best = find_minimum_by_row(rows, layouts.base_enemy_distances[env_indices, bases])
        points = layouts.fronts[self.env_indices, 0]
        points[rows[best]] = layouts.fronts[env_indices[best], bases[best]]
        return points

    @cached_property
    def enemy_distances(self) -> np.ndarray:
        """Of each unit of `army`."""
        return self.layouts.get_enemy_distances(
            self.env_indices[self.rows[self.army]], self.positions[self.army]
        )

    @cached_property
    def anchors(self) -> np.ndarray:
        """The index of the army's median unit, by strength along the way to the enemy, or -1."""
        order = self.army[np.lexsort((self.enemy_distances, self.rows[self.army]))]
        totals, cumulative = self.army_strengths, STRENGTH[self.types[order]].cumsum(dtype=float)
        anchors = np.full(self.row_count, -1)
        anchors[totals > 0] = order[cumulative.searchsorted((totals.cumsum() - totals / 2)[totals > 0])]
        return anchors

    @cached_property
    def army_positions(self) -> np.ndarray:
        points = self.rally_points.copy()
        points[self.anchors >= 0] = self.positions[self.anchors[self.anchors >= 0]]
        return points

    @cached_property
    def army_distances(self) -> np.ndarray:
        """From each sighting to the army."""
        return abs(self.sightings["position"] - self.army_positions[self.sightings["row"]])

    @cached_property
    def sighting_strengths(self) -> np.ndarray:
        fractions = self.sightings["vitality_fraction"].clip(max=1)
        return STRENGTH[self.sightings["unit_type"]] * (1 + fractions) / 2

    @cached_property
    def local_enemy_strengths(self) -> np.ndarray:
        is_current = (self.sighting_ages < LOCAL_LOOPS) | properties.IS_STRUCTURE[self.sightings["unit_type"]]
        return self.sum_sightings(self.sighting_strengths * is_current * (self.army_distances < LOCAL_RADIUS))

    @cached_property
    def threats(self) -> np.ndarray:
        """The strength of each sighting that is near an own structure on the own side of the map, or 0."""
        sightings, types = self.sightings, self.sightings["unit_type"]
        is_structure, is_own_structure = (
            properties.IS_STRUCTURE[types],
            properties.PREVENTS_DEFEAT[self.types],
        )
        indices = np.flatnonzero(is_structure | (self.sighting_ages <= RECENT_LOOPS))
        rows, positions = sightings["row"][indices], sightings["position"][indices]
        distances = compute_distances(
            rows, positions, self.rows[is_own_structure], self.positions[is_own_structure], self.row_count
        ).min(1)
        env_indices = self.env_indices[rows]
        home_distances = self.layouts.base_enemy_distances[env_indices, 0]
        is_proxy = self.layouts.get_enemy_distances(env_indices, positions) > 0.65 * home_distances
        is_near = distances < np.where(is_structure[indices], PROXY_RADIUS * is_proxy, THREAT_RADIUS)
        strengths = self.sighting_strengths + WORKER_STRENGTH * properties.IS_WORKER[types]
        threats = np.zeros(len(sightings))
        threats[indices] = (
            is_near
            * (strengths + MIN_THREAT_STRENGTH * (is_structure & properties.PREVENTS_DEFEAT[types]))[indices]
        )
        has_army = self.sum_sightings(threats * (properties.IS_ARMY & properties.IS_ARMED)[types]) > 0
        return threats * (has_army | (self.sum_sightings(threats) >= MIN_THREAT_STRENGTH))[sightings["row"]]

    @cached_property
    def threat_points(self) -> np.ndarray:
        """The threat that is nearest to the center of all threats. Units come before structures."""
        weights = self.threats * np.where(properties.IS_STRUCTURE[self.sightings["unit_type"]], 0.2, 1)
        centers = self.sum_sightings(weights * self.sightings["position"]) / self.sum_sightings(weights).clip(
            1
        )
        distances = abs(self.sightings["position"] - centers[self.sightings["row"]])
        return self.find_sighting(np.where(weights > 0, distances, np.inf))

    @cached_property
    def attack_points(self) -> np.ndarray:
        """An enemy force in contact with the army, or the nearest known structure, or an unvisited start."""
        types, distances, layouts = self.sightings["unit_type"], self.army_distances, self.layouts
        is_in_contact = (self.sighting_ages == 0) & (distances < CONTACT_RADIUS) & (STRENGTH[types] > 0)
        is_significant = self.sum_sightings(is_in_contact * STRENGTH[types]) > 0.1 * self.army_strengths
        is_in_contact &= is_significant[self.sightings["row"]] & ~properties.IS_FLYING[types]
        structure_keys = np.where(
            properties.PREVENTS_DEFEAT[types], distances + 40 * properties.IS_FLYING[types], np.inf
        )
        points = self.find_sighting(np.where(is_in_contact, distances - 100, structure_keys))
        is_unvisited = layouts.is_enemy_start[self.env_indices] & (layouts.visit_loops[self.env_indices] < 0)
        starts = np.where(
            is_unvisited.any(1), layouts.bases[self.env_indices, is_unvisited.argmax(1)], NO_POINT
        )
        return np.where(np.isnan(points), starts, points)

    @cached_property
    def harass_points(self) -> np.ndarray:
        """The mineral line of the known enemy base that is farthest from the enemy's army."""
        sightings, layouts = self.sightings, self.layouts
        strengths, is_townhall = self.sighting_strengths, properties.IS_TOWNHALL[sightings["unit_type"]]
        centers = self.sum_sightings(strengths * sightings["position"]) / self.sum_sightings(strengths).clip(
            1
        )
        points = self.find_sighting(
            np.where(is_townhall, -abs(sightings["position"] - centers[sightings["row"]]), np.inf)
        )
        points = np.where(np.isnan(points), layouts.enemy_starts[self.env_indices], points)
        return layouts.mineral_lines[self.env_indices, layouts.find_nearest_bases(self.env_indices, points)]

    def find_sighting(self, keys: np.ndarray) -> np.ndarray:
        """Return the position of each game's sighting with the lowest finite key."""
        indices, points = find_minimum_by_row(self.sightings["row"], keys), np.full(self.row_count, NO_POINT)
        points[self.sightings["row"][indices]] = self.sightings["position"][indices]
        return points
