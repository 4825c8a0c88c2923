"""SMAC's interface to a batch of games: decoding actions, and writing observations, masks and rewards.

An agent is a unit of player 1. `tags[game]` lists the agents and then the enemies, for the whole episode.
"""

import math

import numpy as np
from sc2.ids.ability_id import AbilityId

from hbot.game import scenario
from hbot.game.scenario import (
    FIRST_MOVE,
    FIRST_TARGET,
    MOVE_COUNT,
    MOVE_DIRECTIONS,
    NO_OP,
    RELATION_SIZE,
    STOP,
)
from hbot.game.tables import records
from hbot.game.tables.records import MAX_UNIT_TYPES, define_fields
from hbot.sim.jit import jitable, kernel
from hbot.sim.map_data import MapData
from hbot.sim.primitives import get_slot
from hbot.sim.state import NO_UNIT, GameState, Record
from hbot.sim.systems import grid, path_following, unit_stats

SIGHT_RANGE, TARGET_RANGE, MOVE_DISTANCE = 9.0, 6.0, 2.0  # In cells between centers, for every unit type.
KILL_REWARD, VICTORY_REWARD, MAX_RETURN = 10.0, 200.0, 20.0
STOP_ABILITY, MOVE_ABILITY = AbilityId.STOP_STOP.value, AbilityId.MOVE_MOVE.value
ATTACK_ABILITY, HEAL_ABILITY = AbilityId.ATTACK.value, AbilityId.MEDIVACHEAL_HEAL.value

UNIT_SUMMARY = np.dtype(
    [
        *define_fields(np.float64, "x y"),
        *define_fields(np.float32, "health shields cooldown"),  # Fractions.
        *define_fields(np.int16, "type_index"),
        *define_fields(np.bool_, "is_alive is_healer"),
    ]
)
SCENARIO_DATA = np.dtype(
    [
        *define_fields(np.int64, "ally_count enemy_count type_count"),
        ("has_shields", np.int64, (2,)),  # By team: the allies, then the enemies.
        ("type_indices", np.int64, (2, MAX_UNIT_TYPES)),
        ("is_healer", np.int64, (MAX_UNIT_TYPES,)),
        ("max_cooldowns", np.float64, (MAX_UNIT_TYPES,)),
        ("units", UNIT_SUMMARY, (2 * scenario.MAX_TEAM_SIZE,)),  # A scratch buffer, in the order of `tags`.
    ]
)
EPISODE = np.dtype(
    [
        # A living unit's value is its health, its shields and KILL_REWARD.
        *define_fields(np.float64, "initial_enemy_value ally_value enemy_value"),
        *define_fields(np.float64, "reward ally_loss"),  # Of the last step, on the same scale.
        *define_fields(np.int64, "outcome dead_allies dead_enemies"),
    ]
)


@kernel
def decode_actions(
    games: np.ndarray,
    maps: np.ndarray,
    scenario_data: np.ndarray,
    env_indices: np.ndarray,
    tags: np.ndarray,
    actions: np.ndarray,
    rows: np.ndarray,
) -> int:
    """Write a row of `ACTION` for each of the legal `actions` [games, agents], and return the row count."""
    teams, row_count = scenario_data[0], 0
    for env_index in env_indices:
        game = games[env_index]
        for agent in range(teams.ally_count):
            action = actions[env_index, agent]
            if action == NO_OP:
                continue
            row, slot = rows[row_count], get_slot(game, tags[env_index, agent])
            row.env_index, row.unit, row.target, row.queue = env_index, tags[env_index, agent], 0, 0
            row.ability, row.x, row.y = STOP_ABILITY, math.nan, math.nan
            if action >= FIRST_TARGET and teams.is_healer[game.unit_types[slot]]:
                row.ability, row.target = HEAL_ABILITY, tags[env_index, action - FIRST_TARGET]
            elif action >= FIRST_TARGET:
                row.ability = ATTACK_ABILITY
                row.target = tags[env_index, teams.ally_count + action - FIRST_TARGET]
            elif action != STOP:
                (x, y), (dx, dy) = (
                    path_following.get_position(game, maps[0], slot),
                    MOVE_DIRECTIONS[action - FIRST_MOVE],
                )
                row.ability = MOVE_ABILITY
                row.x, row.y = grid.clamp_to_playable_area(
                    maps[0], x + MOVE_DISTANCE * dx, y + MOVE_DISTANCE * dy
                )
            row_count += 1
    return row_count


@kernel
def write_step(
    games: np.ndarray,
    maps: np.ndarray,
    scenario_data: np.ndarray,
    env_indices: np.ndarray,
    tags: np.ndarray,
    last_actions: np.ndarray,
    episodes: np.ndarray,
    observations: np.ndarray,
    states: np.ndarray,
    masks: np.ndarray,
) -> None:
    """Update the rows `env_indices` of the last four arrays. At game loop 0, also those of `tags`."""
    data, teams = maps[0], scenario_data[0]
    for env_index in env_indices:
        game, episode = games[env_index], episodes[env_index]
        if game.loop == 0:
            assign_tags(game, teams, tags[env_index])
        ally_value, enemy_value = summarize_units(game, data, teams, tags[env_index])
        update_episode(game, teams, episode, ally_value, enemy_value)
        write_state(data, teams, last_actions[env_index], masks.shape[2], states[env_index])
        fill_zeros(observations[env_index].reshape(-1))
        fill_zeros(masks[env_index].reshape(-1))
        for agent in range(teams.ally_count):
            if teams.units[agent].is_alive:
                write_mask(game, teams, agent, masks[env_index, agent])
                write_observation(teams, agent, masks[env_index, agent], observations[env_index, agent])
            else:
                masks[env_index, agent, NO_OP] = True


@jitable
def fill_zeros(values: np.ndarray) -> None:
    for index in range(len(values)):
        values[index] = 0


@jitable
def assign_tags(game: GameState, teams: Record, tags: np.ndarray) -> None:
    """Agents are sorted by type, x and y. Enemies are in spawn order."""
    enemy_index = teams.ally_count
    for slot in range(game.slot_limit):
        if game.units[slot].owner == 2:
            tags[enemy_index] = game.units[slot].tag
            enemy_index += 1
        elif game.units[slot].owner == 1:
            rank, key = 0, get_sort_key(game, teams, slot)
            for other in range(game.slot_limit):
                rank += game.units[other].owner == 1 and get_sort_key(game, teams, other) < key
            tags[rank] = game.units[slot].tag


@jitable
def get_sort_key(game: GameState, teams: Record, slot: int) -> tuple[int, float, float, int]:
    return teams.type_indices[0, game.unit_types[slot]], game.units[slot].x, game.units[slot].y, slot


@jitable
def summarize_units(game: GameState, data: MapData, teams: Record, tags: np.ndarray) -> tuple[float, float]:
    """Fill `teams.units`, and return the value of the allies and that of the enemies."""
    ally_value = enemy_value = 0.0
    for index in range(len(tags)):
        summary, slot, team = teams.units[index], get_slot(game, tags[index]), int(index >= teams.ally_count)
        summary.is_alive = slot != NO_UNIT
        if slot == NO_UNIT:
            continue
        unit, unit_type = game.units[slot], game.unit_types[slot]
        health, shields = unit_stats.get_health(game, unit), unit_stats.get_shields(game, data, slot)
        summary.x, summary.y = path_following.get_position(game, data, slot)
        summary.health = health / unit.stats[records.MAX_HEALTH]
        summary.shields = shields / data.unit_types[unit_type].max_shields if shields else 0.0
        summary.type_index, summary.is_healer = (
            teams.type_indices[team, unit_type],
            teams.is_healer[unit_type],
        )
        cooldown = unit.energy if summary.is_healer else max(unit.cooldown_end_time - game.now, 0.0)
        summary.cooldown = cooldown / teams.max_cooldowns[unit_type]
        ally_value += (1 - team) * (health + shields + KILL_REWARD)
        enemy_value += team * (health + shields + KILL_REWARD)
    return ally_value, enemy_value


@jitable
def count_units(teams: Record, start: int, count: int) -> tuple[int, int]:
    """Return how many of a team's units are dead, and how many of the others are not healers."""
    dead_count = fighter_count = 0
    for index in range(start, start + count):
        dead_count += not teams.units[index].is_alive
        fighter_count += teams.units[index].is_alive and not teams.units[index].is_healer
    return dead_count, fighter_count


@jitable
def update_episode(
    game: GameState, teams: Record, episode: Record, ally_value: float, enemy_value: float
) -> None:
    if game.loop == 0:
        episode.ally_value, episode.enemy_value, episode.initial_enemy_value = (
            ally_value,
            enemy_value,
            enemy_value,
        )
    episode.dead_allies, ally_fighters = count_units(teams, 0, teams.ally_count)
    episode.dead_enemies, enemy_fighters = count_units(teams, teams.ally_count, teams.enemy_count)
    if ally_fighters and enemy_fighters:
        episode.outcome = scenario.TIMEOUT if game.loop >= game.last_loop else scenario.UNDECIDED
    else:
        episode.outcome = (
            scenario.VICTORY if ally_fighters else scenario.DEFEAT if enemy_fighters else scenario.TIE
        )
    # The absolute value is SMAC's. It also rewards a step in which the enemies only regenerate.
    reward = abs(episode.enemy_value - enemy_value) + VICTORY_REWARD * (episode.outcome == scenario.VICTORY)
    scale = MAX_RETURN / (episode.initial_enemy_value + VICTORY_REWARD)
    episode.reward, episode.ally_loss = scale * reward, scale * (episode.ally_value - ally_value)
    episode.ally_value, episode.enemy_value = ally_value, enemy_value


@jitable
def write_state(
    data: MapData, teams: Record, last_actions: np.ndarray, action_count: int, state: np.ndarray
) -> None:
    fill_zeros(state)
    offset = 0
    for index in range(teams.ally_count + teams.enemy_count):
        unit, is_ally = teams.units[index], int(index < teams.ally_count)
        has_shields, position_offset = teams.has_shields[1 - is_ally], offset + 1 + is_ally
        if unit.is_alive:
            state[offset] = unit.health
            if is_ally:
                state[offset + 1] = unit.cooldown
            state[position_offset] = (unit.x - data.width / 2) / (data.right - data.left)
            state[position_offset + 1] = (unit.y - data.height / 2) / (data.top - data.bottom)
            write_shields_and_type(unit, has_shields, teams.type_count, state, position_offset + 2)
        offset = position_offset + 2 + has_shields + teams.type_count
    for agent in range(teams.ally_count):
        if last_actions[agent] >= 0:
            state[offset + agent * action_count + last_actions[agent]] = 1


@jitable
def write_shields_and_type(
    unit: Record, has_shields: int, type_count: int, values: np.ndarray, offset: int
) -> None:
    if has_shields:
        values[offset] = unit.shields
    if type_count:
        values[offset + has_shields + unit.type_index] = 1


@jitable
def write_mask(game: GameState, teams: Record, agent: int, mask: np.ndarray) -> None:
    unit, mask[STOP] = teams.units[agent], True
    for direction in range(MOVE_COUNT):
        dx, dy = MOVE_DIRECTIONS[direction]
        x, y = unit.x + MOVE_DISTANCE / 2 * dx, unit.y + MOVE_DISTANCE / 2 * dy
        mask[FIRST_MOVE + direction] = grid.is_pathable(game, x, y)
    start, count = (0, teams.ally_count) if unit.is_healer else (teams.ally_count, teams.enemy_count)
    for index in range(count):
        other = teams.units[start + index]
        dx, dy = other.x - unit.x, other.y - unit.y
        is_valid = other.is_alive & (not (unit.is_healer & other.is_healer))
        mask[FIRST_TARGET + index] = is_valid & (dx * dx + dy * dy <= TARGET_RANGE * TARGET_RANGE)


@jitable
def write_observation(teams: Record, agent: int, mask: np.ndarray, observation: np.ndarray) -> None:
    unit, offset, type_count = teams.units[agent], MOVE_COUNT, teams.type_count
    for direction in range(MOVE_COUNT):
        observation[direction] = mask[FIRST_MOVE + direction]
    for team in (1, 0):
        start, count = (teams.ally_count, teams.enemy_count) if team else (0, teams.ally_count)
        has_shields = teams.has_shields[team]
        for index in range(count):
            if start + index == agent:
                continue
            other = teams.units[start + index]
            dx, dy = (other.x - unit.x) * (1 / SIGHT_RANGE), (other.y - unit.y) * (1 / SIGHT_RANGE)
            if other.is_alive and dx * dx + dy * dy < 1:
                observation[offset] = mask[FIRST_TARGET + index] if team else True
                observation[offset + 1] = math.sqrt(dx * dx + dy * dy)
                observation[offset + 2], observation[offset + 3] = dx, dy
                observation[offset + RELATION_SIZE] = other.health
                write_shields_and_type(
                    other, has_shields, type_count, observation, offset + RELATION_SIZE + 1
                )
            offset += RELATION_SIZE + 1 + has_shields + type_count
    observation[offset] = unit.health
    write_shields_and_type(unit, teams.has_shields[0], type_count, observation, offset + 1)
