"""The army options. Each gives the units a destination, and a micro controls those that are near an enemy."""

from collections.abc import Sequence

import numpy as np

from hbot.melee import unit_properties as properties
from hbot.melee.bunkers import assign_bunker_orders
from hbot.melee.layout_batch import SEARCH_POINT_COUNT
from hbot.melee.micro import abilities
from hbot.melee.micro.abilities import ABILITY_KIND, SPECIAL_ABILITY, AbilityCooldowns
from hbot.melee.micro.engagement import Engagement, Micro
from hbot.melee.orders import ATTACK, MOVE, Orders
from hbot.melee.tactical_state import TacticalState
from hbot.melee.workers import Scouts, assign_worker_defense

ARMY_OPTIONS = ("Gather", "Defend", "Attack", "Harass", "Retreat", "Scout")
GATHER, DEFEND, ATTACK_OPTION, HARASS, RETREAT, SCOUT = range(len(ARMY_OPTIONS))

IS_HARASSER = properties.select_types(
    "Reaper", "Hellion", "Cyclone", "Banshee", "Zergling", "Mutalisk", "Adept", "VoidRay", "DarkTemplar"
)
MAX_LEAD_DISTANCE = 7.0  # An attacking unit that is farther ahead of the army's anchor returns to it.
ARRIVAL_DISTANCE, HARASS_RADIUS = 12.0, 6.0  # Retreating and harassing units fight only this near the end.
QUEEN_DEFENSE_RADIUS, HOLD_RADIUS = 18.0, 16.0


class Army:
    """Runs one option in each game. `micros` has the micro of each of `ARMY_OPTIONS`."""

    def __init__(self, num_envs: int, micros: Sequence[Micro]) -> None:
        self.options = np.full(num_envs, GATHER)
        self.is_engaged = np.zeros(num_envs, bool)  # Whether the micro controlled a unit at the last step.
        self.scouts = Scouts(num_envs)
        self._cooldowns = AbilityCooldowns(num_envs)
        self.micros = micros
        self._distinct_micros = list(dict.fromkeys(micros))
        self._micro_indices = np.array([self._distinct_micros.index(micro) for micro in micros])

    def reset(self, env_index: int) -> None:
        self.options[env_index], self.is_engaged[env_index] = GATHER, False
        self.scouts.reset(env_index)
        self._cooldowns.reset(env_index)

    def find_available_options(self, state: TacticalState) -> np.ndarray:
        """Return the initiation mask [B, len(ARMY_OPTIONS)]."""
        mask = np.ones((state.row_count, len(ARMY_OPTIONS)), bool)
        mask[:, DEFEND] = ~np.isnan(state.threat_points)
        mask[:, ATTACK_OPTION] = state.army_strengths > 0
        mask[:, HARASS] = state.sum_units(state.is_army & IS_HARASSER[state.types]) > 0
        mask[:, RETREAT] = abs(state.army_positions - state.rally_points) > ARRIVAL_DISTANCE
        mask[:, SCOUT] = (self.scouts.tags[state.env_indices] == 0) & (state.view.players["worker_count"] > 0)
        return mask

    def step(self, state: TacticalState) -> tuple[np.ndarray, np.ndarray]:
        """Return rows of `ACTION`, and which workers and queens among the view's units it has borrowed."""
        options, orders = self.options[state.env_indices], Orders(state.units)
        is_defending = (options == DEFEND) & ~np.isnan(state.threat_points)
        is_borrowed = self.scouts.assign_orders(state, options == SCOUT, orders)
        is_borrowed |= assign_worker_defense(state, is_defending, ~is_borrowed, orders)
        queens = np.flatnonzero(properties.IS_QUEEN[state.types] & state.is_free & is_defending[state.rows])
        queens = queens[
            abs(state.positions[queens] - state.threat_points[state.rows[queens]]) < QUEEN_DEFENSE_RADIUS
        ]
        orders.assign(queens, ATTACK, state.threat_points[state.rows[queens]])
        is_borrowed[queens] = True

        destinations, is_traveling, is_holding = _plan_destinations(state, options, is_defending)
        fighters = np.sort(np.concatenate([state.army[~is_traveling], queens]))
        engagements = self._find_engagements(state, options, fighters)
        is_engaged = np.zeros(len(state.units), bool)
        for _, engagement in engagements:
            is_engaged[engagement.indices] = True
        _assign_travel_orders(state, destinations, is_traveling, is_holding, is_engaged[state.army], orders)
        for micro, engagement in engagements:
            engagement.assign_orders(micro.select_actions(engagement), orders)
        assign_bunker_orders(state, options == ATTACK_OPTION, orders)
        self.is_engaged[state.env_indices] = state.sum_units(is_engaged) > 0
        return orders.to_actions(state.env_indices), is_borrowed

    def _find_engagements(
        self, state: TacticalState, options: np.ndarray, fighters: np.ndarray
    ) -> list[tuple[Micro, Engagement]]:
        enemies, engagements = state.view.enemies, []
        types = enemies["unit_type"]
        has_opposition = np.zeros(state.row_count, bool)  # Attack-move suffices against structures alone.
        has_opposition[enemies["row"][properties.IS_ARMED[types] | properties.IS_ARMY[types]]] = True
        for micro_index, micro in enumerate(self._distinct_micros):
            indices = fighters[
                (has_opposition & (self._micro_indices[options] == micro_index))[state.rows[fighters]]
            ]
            if len(indices):
                engagement = Engagement(
                    state.view.players, state.units.take(indices), enemies, self._cooldowns
                )
                engagement.indices = indices[engagement.indices]
                engagements += [(micro, engagement)] if len(engagement.indices) else []
        return engagements


def _plan_destinations(
    state: TacticalState, options: np.ndarray, is_defending: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each army unit's destination, whether it ignores enemies, and whether it stays there."""
    rows, types, positions = state.rows[state.army], state.types[state.army], state.positions[state.army]
    is_defending = is_defending & ~_should_hold_position(state)
    destinations = np.where(is_defending, state.threat_points, state.rally_points)[rows]
    is_holding, is_traveling = ~is_defending[rows], options[rows] == RETREAT
    if (is_attacking := options[rows] == ATTACK_OPTION).any():
        destinations = np.where(is_attacking, _plan_attack(state), destinations)
        is_holding &= ~is_attacking
    if (is_harassing := (options[rows] == HARASS) & IS_HARASSER[types]).any():
        destinations = np.where(is_harassing, state.harass_points[rows], destinations)
        is_holding &= ~is_harassing
        is_traveling |= is_harassing
    is_escort = ~is_holding & ~properties.IS_ARMED[types] & properties.IS_FLYING[types]
    destinations = np.where(
        is_escort & properties.IS_ARMED[state.types[state.anchors[rows]]],
        state.army_positions[rows],
        destinations,
    )
    is_traveling &= abs(destinations - positions) > np.where(is_harassing, HARASS_RADIUS, ARRIVAL_DISTANCE)
    return destinations, is_traveling, is_holding


def _should_hold_position(state: TacticalState) -> np.ndarray:
    """A strong threat that has yet to pass the rally point is met there, with the tanks and bunkers."""
    is_near = abs(state.threat_points - state.rally_points) < HOLD_RADIUS
    if not is_near.any():
        return is_near
    threat_distances, rally_distances = (
        state.layouts.get_enemy_distances(state.env_indices, points)
        for points in (np.where(is_near, state.threat_points, 0), state.rally_points)
    )
    unit_threats = state.sum_sightings(state.threats * properties.IS_ARMY[state.sightings["unit_type"]])
    return is_near & (threat_distances < rally_distances - 4) & (unit_threats > 0.5 * state.army_strengths)


def _plan_attack(state: TacticalState) -> np.ndarray:
    army, layouts = state.units.take(state.army), state.layouts
    rows, positions = army["row"], state.positions[state.army]
    targets, anchor_positions = state.attack_points[rows], state.army_positions[rows]
    anchor_distances, target_distances = abs(positions - anchor_positions), abs(positions - targets)
    leads = layouts.get_enemy_distances(state.env_indices, state.army_positions)[rows] - state.enemy_distances
    is_flying = properties.IS_FLYING[army["unit_type"]]
    is_ahead = np.where(
        is_flying,
        ~properties.IS_FLYING[state.types[state.anchors[rows]]] | (leads > 0),
        leads > MAX_LEAD_DISTANCE,
    )
    is_waiting = (
        is_ahead
        & (anchor_distances > MAX_LEAD_DISTANCE)
        & (abs(targets - anchor_positions) > 2 * ARRIVAL_DISTANCE)
    )
    destinations = np.where(is_waiting, anchor_positions, targets)
    # A reinforcement that is much nearer to a threat than to the army defends instead.
    threats = state.threat_points[rows]
    destinations = np.where(
        2 * abs(positions - threats) < np.fmin(anchor_distances, target_distances), threats, destinations
    )
    if (is_searching := np.isnan(destinations)).any():
        keys = (army["tag"] % 1009 * 31 + state.view.players["game_loop"][rows] // 16) % (
            2 * SEARCH_POINT_COUNT
        )
        env_indices = state.env_indices[rows]
        bases = layouts.bases[env_indices, keys % np.isfinite(layouts.bases[env_indices]).sum(1)]
        points = np.where(
            keys < SEARCH_POINT_COUNT, layouts.search_points[env_indices, keys % SEARCH_POINT_COUNT], bases
        )
        current = army["order_x"] + 1j * army["order_y"]
        is_underway = (army["order_count"] > 0) & (abs(current - positions) > 5)
        destinations = np.where(is_searching, np.where(is_underway, current, points), destinations)
    return destinations


def _assign_travel_orders(
    state: TacticalState,
    destinations: np.ndarray,
    is_traveling: np.ndarray,
    is_holding: np.ndarray,
    is_engaged: np.ndarray,
    orders: Orders,
) -> None:
    """Outside fights, a siege unit deploys where the army holds, and undeploys to move."""
    army, rows, types = state.army, state.rows[state.army], state.types[state.army]
    radii = (2 + 0.6 * np.bincount(rows, minlength=state.row_count) ** 0.5)[rows]
    distances, kinds = abs(destinations - state.positions[army]), ABILITY_KIND[types]
    has_arrived = is_holding & (distances < radii + 3 * (kinds == abilities.UNDEPLOY))
    is_settled = has_arrived & ~is_engaged
    is_moving = ~(is_settled | (has_arrived & (state.units["order_count"][army] == 0))) & (
        properties.SPEED[types] > 0
    )
    orders.assign(army[is_moving], np.where(is_traveling, MOVE, ATTACK)[is_moving], destinations[is_moving])
    should_switch = ~is_engaged & (kinds == np.where(has_arrived, abilities.DEPLOY, abilities.UNDEPLOY))
    orders.assign(army[should_switch], SPECIAL_ABILITY["api_id"][types[should_switch]])
