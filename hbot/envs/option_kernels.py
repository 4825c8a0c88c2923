"""Stepping the default economy options on one channel, in portable functions that run only compiled.

The rules, masks and features are those of the option executor. Only the scoring is a second implementation:
it repeats `ScoringPolicy` without torch.
"""

import math

import numpy as np

from hbot.agents import channel_rules
from hbot.encoders import candidates, features
from hbot.encoders.controller_observation import WAIT
from hbot.encoders.crop import CROP_AREA, update_crop
from hbot.encoders.features import DISTANCE_SCALE, OFFSET_SCALE, QUANTIZATION_SCALE
from hbot.encoders.portable import Record
from hbot.game import ability_types, unit_types
from hbot.game.observation import GAME_STEP
from hbot.game.player_stats import PLAYER_STATS
from hbot.game.spawns import MAX_UNITS

NO_ACTION = -1
LAYER_SIZE = 16  # A layer with fewer inputs or outputs is padded with zeros.
MAX_CANDIDATES = max(CROP_AREA, MAX_UNITS)
CHUNK_SIZE = 64  # Candidates that pass through the layers together.

LAYER = np.dtype([("weight", np.float32, (LAYER_SIZE, LAYER_SIZE)), ("bias", np.float32, (LAYER_SIZE,))])
ORDER_HEAD = np.dtype([*candidates.ORDER.descr, ("logit_bias", np.float32)], align=True)
OPTION = np.dtype(
    [
        *((name, np.int64) for name in ("ability", "first_head", "head_count", "initiation_count")),
        ("initiation_columns", np.int64, (len(PLAYER_STATS.descr),)),  # Of `initiation_any`.
    ]
)
SETTINGS = np.dtype([(name, np.int64) for name in ("max_steps", "ends_at_order", "reserves_gas_workers")])
SCRATCH = np.dtype(
    [
        ("activations", np.float32, (2, LAYER_SIZE, CHUNK_SIZE)),
        ("indices", np.int64, (MAX_CANDIDATES,)),
        ("rows", np.uint8, (MAX_CANDIDATES, LAYER_SIZE)),
    ]
)
# The rows of a round's `schedule` [SCHEDULE_ROWS, num_envs]. The first two are indexed by game.
REQUESTED_ACTIONS, WAITS_LEFT, PENDING_GAMES, LOOP_COUNTS, ACTING_GAMES = SCHEDULE_ROWS = range(5)


def write_action_masks(
    options: np.ndarray,
    stats: np.ndarray,
    stat_values: np.ndarray,
    cooldown_end_loops: np.ndarray,
    masks: np.ndarray,
) -> None:
    """`stat_values` is `stats` as a matrix."""
    for env in range(len(stats)):
        masks[env, WAIT] = True
        for index in range(len(options)):
            masks[env, index + 1] = _is_available(
                options[index], stats[env], stat_values[env], cooldown_end_loops[env, index + 1]
            )


def schedule_games(
    options: np.ndarray,
    stats: np.ndarray,
    stat_values: np.ndarray,
    cooldown_end_loops: np.ndarray,
    channels: np.ndarray,
    terminated: np.ndarray,
    schedule: np.ndarray,
    previous_count: int,
    round_rewards: np.ndarray,
    rewards: np.ndarray,
    step_counts: np.ndarray,
) -> tuple[int, int]:
    """Collect the previous round's rewards. Return the counts of the games that advance, and that act."""
    pending_count = acting_count = 0
    for previous_index in range(previous_count):
        env = schedule[PENDING_GAMES, previous_index]
        for step in range(schedule[LOOP_COUNTS, previous_index] // GAME_STEP):
            rewards[step_counts[env], env] += round_rewards[step, previous_index]
            step_counts[env] += 1
        if terminated[env]:
            continue
        index, game_loop = (env, 0), np.float64(stats[env]["loop"])
        if channel_rules.is_free(channels, index, game_loop):
            action, schedule[REQUESTED_ACTIONS, env] = schedule[REQUESTED_ACTIONS, env], NO_ACTION
            if action == NO_ACTION:
                if not schedule[WAITS_LEFT, env] or _is_any_available(
                    options, stats[env], stat_values[env], cooldown_end_loops[env]
                ):
                    continue
                schedule[WAITS_LEFT, env] -= 1
                action = WAIT
            channel_rules.start_option(channels, index, action, game_loop)
        step_count = 1
        if channels[index]["running_action"] == WAIT:
            step_count = int(channel_rules.get_steps_until(channels[index]["due_loop"], game_loop))
        else:
            schedule[ACTING_GAMES, acting_count] = env
            acting_count += 1
        schedule[PENDING_GAMES, pending_count], schedule[LOOP_COUNTS, pending_count] = (
            env,
            step_count * GAME_STEP,
        )
        pending_count += 1
    return pending_count, acting_count


def step_options(
    options: np.ndarray,
    heads: np.ndarray,
    layers: np.ndarray,
    settings: np.ndarray,
    has_cooldown: np.ndarray,
    cooldown_end_loops: np.ndarray,
    channels: np.ndarray,
    stats: np.ndarray,
    crops: np.ndarray,
    env_indices: np.ndarray,
    units: np.ndarray,
    terrain: np.ndarray,
    scratch: np.ndarray,
    actions: np.ndarray,
) -> int:
    """Step the option of each of `env_indices`, and return the count of the rows written to `actions`.

    `terrain` has a row for each of `env_indices`.
    `layers` is [heads, 2, 3]: the scorers of the actors and of the targets.
    """
    action_count, rule = 0, settings[0]
    for row in range(len(env_indices)):
        env = env_indices[row]
        index, game_loop = (env, 0), np.float64(stats[env]["loop"])
        option = options[channels[index]["running_action"] - 1]
        first, last = option["first_head"], option["first_head"] + option["head_count"]
        for head in heads[first:last]:
            if head["actor_type"] == unit_types.SCV:
                update_crop(crops[env], terrain[row], units[env], stats[env])
                break
        has_ordered = _select_action(
            heads[first:last],
            layers[first:last],
            units[env],
            stats[env],
            crops[env],
            rule["reserves_gas_workers"] != 0,
            scratch[0],
            actions[action_count],
        )
        actions[action_count]["env_index"] = env
        action_count += has_ordered
        is_terminated = channel_rules.is_timed_out(
            channels[index]["step_count"] + 1, has_ordered, rule["max_steps"], rule["ends_at_order"] != 0
        )
        if channel_rules.record_step(channels, index, game_loop, has_ordered, is_terminated):
            channel_rules.start_cooldown(channels, index, game_loop, has_cooldown, cooldown_end_loops)
    return action_count


def _is_any_available(
    options: np.ndarray, stats: Record, values: np.ndarray, cooldown_end_loops: np.ndarray
) -> bool:
    has_option = False
    for index in range(len(options)):
        has_option |= _is_available(options[index], stats, values, cooldown_end_loops[index + 1])
    return has_option


def _is_available(option: Record, stats: Record, values: np.ndarray, cooldown_end_loop: float) -> bool:
    total = 0.0 if option["initiation_count"] else 1.0
    for index in range(option["initiation_count"]):
        total += values[option["initiation_columns"][index]]
    return (
        total > 0
        and cooldown_end_loop <= stats["loop"]
        and candidates.is_order_available(option["ability"], stats, True)
    )


def _select_action(
    heads: np.ndarray,
    layers: np.ndarray,
    units: np.ndarray,
    stats: Record,
    crop: Record,
    reserves_gas_workers: bool,
    scratch: Record,
    action: Record,
) -> bool:
    """Write the most probable action, or return False if that is the no-op, whose logit is 0."""
    indices, rows, activations = scratch["indices"], scratch["rows"], scratch["activations"]
    best_logit, best_head, actor, actor_x, actor_y = 0.0, -1, 0, 0, 0
    for head_index in range(len(heads)):
        head = heads[head_index]
        if candidates.is_order_available(head["ability"], stats, True):
            count = candidates.list_actors(head, units, stats, crop, reserves_gas_workers, indices)
            features.write_actor_features(head, units, stats, indices[:count], rows)
            column = features.ACTOR_FEATURE_COUNT
            best, score = _find_best(layers[head_index, 0], rows[:count], column, -1, -1, activations)
            if count and score + head["logit_bias"] > best_logit:
                best_logit, best_head, actor = score + head["logit_bias"], head_index, indices[best]
                actor_x, actor_y = rows[best, column], rows[best, column + 1]
    if best_head < 0:
        return False
    head, best = heads[best_head], 0
    count = candidates.list_targets(head, units, stats, crop, indices)
    if count > 1:
        features.write_target_features(head, units, stats, crop, indices[:count], rows)
        needs_placement = ability_types.NEEDS_PLACEMENT[head["ability"]]
        column = features.PLACEMENT_FEATURE_COUNT if needs_placement else features.TARGET_FEATURE_COUNT
        best, _ = _find_best(layers[best_head, 1], rows[:count], column, actor_x, actor_y, activations)
    candidates.write_action(head, units, stats, actor, indices[best], action)
    return True


def _find_best(
    layers: np.ndarray,
    rows: np.ndarray,
    feature_count: int,
    actor_x: int,
    actor_y: int,
    activations: np.ndarray,
) -> tuple[int, float]:
    """Return the first of `rows` with the highest score. A target has one more input: its distance."""
    best, best_score, inputs, outputs = 0, np.float32(-math.inf), activations[0], activations[1]
    for start in range(0, len(rows), CHUNK_SIZE):
        count = min(len(rows) - start, CHUNK_SIZE)
        for index in range(count):
            row = rows[start + index]
            for column in range(LAYER_SIZE):
                inputs[column, index] = row[column] / QUANTIZATION_SCALE  # The padding has weight 0.
            if actor_x >= 0:
                dx, dy = np.int64(row[feature_count]) - actor_x, np.int64(row[feature_count + 1]) - actor_y
                inputs[feature_count, index] = math.sqrt(dx * dx + dy * dy) / (OFFSET_SCALE * DISTANCE_SCALE)
        _apply_layer(layers[0], inputs, outputs, LAYER_SIZE, count, np.float32(0))
        _apply_layer(layers[1], outputs, inputs, LAYER_SIZE, count, np.float32(0))
        _apply_layer(layers[2], inputs, outputs, 1, count, np.float32(-math.inf))
        for index in range(count):
            if outputs[0, index] > best_score:
                best, best_score = start + index, outputs[0, index]
    return best, best_score  # type: ignore[return-value]


def _apply_layer(
    layer: Record, inputs: np.ndarray, outputs: np.ndarray, output_count: int, count: int, minimum: np.float32
) -> None:
    """The loop over the candidates is vectorized, and the innermost one unrolled."""
    for output in range(output_count):
        weights, bias = layer["weight"][output], layer["bias"][output]
        for index in range(count):
            total = bias
            for column in range(LAYER_SIZE):
                total += weights[column] * inputs[column, index]
            outputs[output, index] = total if total > minimum else minimum
