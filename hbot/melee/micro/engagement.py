"""The units that are near an enemy, each with its nearest targets, and the orders of their actions."""

from functools import cached_property
from typing import Protocol

import numpy as np

from hbot.melee import unit_properties as properties
from hbot.melee.flat_tables import compute_distances, pad_by_row, sum_by_row
from hbot.melee.micro import abilities
from hbot.melee.micro.abilities import SPECIAL_ABILITY, AbilityCooldowns
from hbot.melee.orders import ATTACK, MOVE, NO_POINT, Orders
from hbot.melee.unit_properties import get_positions, get_vitality

# A unit's actions. `FOLLOW_OPTION` keeps the order of its army option, which is usually an attack-move.
FOLLOW_OPTION, STEP_BACK, STEP_FORWARD, USE_ABILITY, FIRST_TARGET = range(5)
TARGET_COUNT = 8
ACTION_COUNT = FIRST_TARGET + TARGET_COUNT
ENGAGEMENT_RADIUS = 15.0
PASSIVE_STRUCTURE_PENALTY = 8.0  # Added to the distance of an unarmed structure when targets are listed.
STEP_DISTANCE, ESCAPE_DISTANCE = 4.0, 6.0
MIN_HEALED_DAMAGE = 10


class Engagement:
    """N engaged units. Arrays of pairs are [N, TARGET_COUNT], nearest first, and valid where `is_listed`."""

    def __init__(
        self, players: np.ndarray, units: np.ndarray, enemies: np.ndarray, cooldowns: AbilityCooldowns
    ) -> None:
        """`units` are those that may fight, and `indices` are the engaged ones among them."""
        self.players, self._cooldowns = players, cooldowns
        enemies = self.enemies = enemies[properties.IS_TARGET[enemies["unit_type"]]]
        row_count, enemy_rows, enemy_types = len(players), enemies["row"], enemies["unit_type"]
        enemy_positions = get_positions(enemies)
        indices = np.flatnonzero(np.bincount(enemy_rows, minlength=row_count)[units["row"]])
        rows, positions = units["row"][indices], get_positions(units)[indices]
        padded_positions = pad_by_row(enemy_rows, enemy_positions, row_count, np.inf, TARGET_COUNT)
        distances = np.abs(padded_positions[rows] - positions[:, None])
        is_engaged = distances.min(1) < ENGAGEMENT_RADIUS
        self.indices, self.rows, self.positions = indices[is_engaged], rows[is_engaged], positions[is_engaged]
        self.units, distances = units[self.indices], distances[is_engaged]
        self.types = self.units["unit_type"]

        is_passive = properties.IS_STRUCTURE[enemy_types] & ~properties.IS_ARMED[enemy_types]
        penalties = is_passive * np.float32(PASSIVE_STRUCTURE_PENALTY)
        keys = distances + pad_by_row(enemy_rows, penalties, row_count, 0, TARGET_COUNT)[self.rows]
        columns = keys.argsort(1, kind="stable")[:, :TARGET_COUNT]
        distances = np.take_along_axis(distances, columns, 1)
        self.is_listed = distances < ENGAGEMENT_RADIUS
        self.target_indices = np.where(
            self.is_listed, enemy_rows.searchsorted(self.rows)[:, None] + columns, 0
        )
        self.target_types = enemy_types[self.target_indices]
        self.target_positions = enemy_positions[self.target_indices]
        self.target_vitality = get_vitality(enemies)[self.target_indices].clip(1)
        own_types = self.types[:, None]
        radii = properties.RADIUS[own_types] + properties.RADIUS[self.target_types]
        self.edge_distances = distances.clip(max=ENGAGEMENT_RADIUS) - radii
        self.damage_rates = properties.DAMAGE_RATE[own_types, self.target_types] * self.is_listed
        self.threat_rates = properties.DAMAGE_RATE[self.target_types, own_types] * self.is_listed
        self.ranges = properties.WEAPON_RANGE[own_types, self.target_types]
        self.threat_ranges = properties.WEAPON_RANGE[self.target_types, own_types]
        self.can_attack = self.damage_rates > 0
        self.range_gaps = np.where(self.can_attack, self.edge_distances - self.ranges, ENGAGEMENT_RADIUS)
        self.threat_gaps = np.where(
            self.threat_rates > 0, self.edge_distances - self.threat_ranges, ENGAGEMENT_RADIUS
        )

    @cached_property
    def vitality_fractions(self) -> np.ndarray:
        return get_vitality(self.units) / properties.MAX_VITALITY[self.types]

    @cached_property
    def relative_vitality(self) -> np.ndarray:
        """The fraction of health and shields, less the mean of the game's engaged units."""
        counts = np.bincount(self.rows).clip(1)
        means = sum_by_row(self.rows, self.vitality_fractions, len(counts)) / counts
        return self.vitality_fractions - means[self.rows]

    @cached_property
    def is_current_target(self) -> np.ndarray:
        return self.enemies["tag"][self.target_indices] == self.units["order_target"][:, None]

    @cached_property
    def nearest_threats(self) -> tuple[np.ndarray, np.ndarray]:
        """An index into arrays of pairs: the enemy that is closest to having each unit in range."""
        return np.arange(len(self.rows)), self.threat_gaps.argmin(1)

    @cached_property
    def ability_distances(self) -> np.ndarray:
        """The edge distance to the nearest enemy that the unit's ability could affect."""
        is_deployable = np.isin(abilities.ABILITY_KIND[self.types], (abilities.DEPLOY, abilities.UNDEPLOY))
        is_affected = self.is_listed & ~(is_deployable[:, None] & properties.IS_FLYING[self.target_types])
        return np.where(is_affected, self.edge_distances, ENGAGEMENT_RADIUS).min(1)

    @cached_property
    def heal_targets(self) -> np.ndarray:
        """For a healer, the index of the most damaged biological ally in range. Otherwise -1."""
        targets = np.full(len(self.rows), -1)
        healers = np.flatnonzero(abilities.ABILITY_KIND[self.types] == abilities.HEAL)
        if len(healers):
            rows, row_count = self.rows[healers], len(self.players)
            damage = properties.MAX_VITALITY[self.types] - get_vitality(self.units)
            damage = pad_by_row(self.rows, damage * properties.IS_BIOLOGICAL[self.types], row_count, 0)[rows]
            distances = compute_distances(rows, self.positions[healers], self.rows, self.positions, row_count)
            damage *= (distances > 0) & (distances < SPECIAL_ABILITY["range"][self.types[healers], None] + 1)
            best = self.rows.searchsorted(rows) + damage.argmax(1)
            targets[healers] = np.where(damage.max(1) >= MIN_HEALED_DAMAGE, best, -1)
        return targets

    @cached_property
    def action_mask(self) -> np.ndarray:
        kinds, can_move = abilities.ABILITY_KIND[self.types], properties.SPEED[self.types] > 0
        is_spell = (kinds == abilities.AREA_SPELL) | (kinds == abilities.UNIT_SPELL)
        mask = np.ones((len(self.rows), ACTION_COUNT), bool)
        mask[:, STEP_BACK] = mask[:, STEP_FORWARD] = can_move
        mask[:, USE_ABILITY] = (
            self._cooldowns.find_usable(self.players, self.units)
            & (~is_spell | (self.edge_distances[:, 0] < SPECIAL_ABILITY["range"][self.types]))
            & ((kinds != abilities.HEAL) | (self.heal_targets >= 0))
        )
        mask[:, FIRST_TARGET:] = self.can_attack & (can_move[:, None] | (self.range_gaps <= 0))
        return mask

    def assign_orders(self, actions: np.ndarray, orders: Orders) -> None:
        """Replace the option's orders by those of `actions` [N]. `orders` is over the constructor's units."""
        offsets = self.target_positions - self.positions[:, None]
        weights = (self.threat_rates + 1e-3 * self.is_listed) / (np.abs(offsets) + 0.5) ** 3
        forward = np.exp(1j * np.angle((offsets * weights).sum(1)))
        steps = np.flatnonzero((actions == STEP_BACK) | (actions == STEP_FORWARD))
        lengths = np.where(actions[steps] == STEP_BACK, -STEP_DISTANCE, STEP_DISTANCE)
        orders.assign(self.indices[steps], MOVE, self.positions[steps] + lengths * forward[steps])

        attackers, tags = np.flatnonzero(actions >= FIRST_TARGET), self.enemies["tag"]
        targets = self.target_indices[attackers, actions[attackers] - FIRST_TARGET]
        orders.assign(self.indices[attackers], ATTACK, targets=tags[targets])

        if len(casters := np.flatnonzero(actions == USE_ABILITY)):
            ability = SPECIAL_ABILITY[self.types[casters]]
            kinds = ability["kind"]
            points = np.select(
                [kinds == abilities.ESCAPE, kinds == abilities.AREA_SPELL],
                [(self.positions - ESCAPE_DISTANCE * forward)[casters], self.target_positions[casters, 0]],
                NO_POINT,
            )
            target_tags = np.select(
                [kinds == abilities.UNIT_SPELL, kinds == abilities.HEAL],
                [tags[self.target_indices[casters, 0]], self.units["tag"][self.heal_targets[casters]]],
            )
            orders.assign(self.indices[casters], ability["api_id"], points, target_tags)
            self._cooldowns.record_uses(self.players, self.units[casters])


class Micro(Protocol):
    def select_actions(self, engagement: Engagement) -> np.ndarray:
        """Return an action [N] for each engaged unit, among those of `engagement.action_mask`."""
