"""The layout of `GAME_DATA`, the record that every simulator kernel takes as an argument.

Ids are dense indices into its tables, and 0 means none. Times are game loops, and distances are cells.
"""

from typing import Any

import numpy as np

GameData = Any  # A record of GAME_DATA.

NONE = 0
MAX_UNIT_TYPES, MAX_WEAPONS, MAX_ABILITIES = 384, 96, 640
MAX_EFFECTS, MAX_BUFFS, MAX_UPGRADES = 160, 64, 128
MAX_TYPE_ABILITIES = 40

# Statistics that upgrades and buffs modify. WEAPON_* and *_LEVEL start at 0, and *_RATE at 1.
(
    SPEED,
    ARMOR,
    MAX_HEALTH,
    SIGHT_RANGE,
    HEALTH_REGENERATION,  # Per loop, as is the next.
    ENERGY_REGENERATION,
    FOOD_PROVIDED,
    ATTACK_RATE,
    PRODUCTION_RATE,
    WEAPON_RANGE,  # Added to every weapon that is not melee.
    WEAPON_BONUS,  # Added to the damage against each weapon's `bonus_flags`.
    WEAPON_LEVEL,
    ARMOR_LEVEL,  # Adds 1 armor each.
    SHIELD_LEVEL,  # Adds 1 shield armor each.
    RANGED_ARMOR,  # Subtracted from each hit of a weapon that is not melee.
    STAT_COUNT,
) = range(16)

# `ABILITY.target`, as the API numbers them.
NO_TARGET, POINT, UNIT, POINT_OR_UNIT, POINT_OR_NONE = range(1, 6)

# `ABILITY.category`.
(
    SMART,
    STOP,  # Also an SCV's halt.
    HOLD,
    MOVE,
    PATROL,
    ATTACK,  # Also the attack-move of a unit with no weapon.
    RALLY,  # `rally_index` 1 is a hatchery's worker rally; everything else uses 0.
    GATHER,
    RETURN,
    REPAIR,
    CANCEL_LAST,  # The last item of a production queue.
    CANCEL_PROGRESS,  # A construction, an add-on or a paid morph.
    BUILD,  # The actor goes within `range` of the footprint, and starts `product` in `build_style`.
    BUILD_ADD_ON,
    TRAIN,  # Queued in a structure.
    RESEARCH,  # Queued in a structure.
    MORPH,  # The actor becomes `intermediate` if any, then `product`. A POINT target is stored as its aim.
    LAND,  # The actor goes to the point and morphs into the structure `product`. Also a crawler's root.
    WARP_IN,
    MERGE,  # Two actors meet and become one `product`.
    LOAD,
    UNLOAD,  # Every passenger, at the point if there is one.
    CAST,  # Starts `effect`.
    UNSUPPORTED,  # The real game has it, with these costs and requirements, and the simulator does not.
) = range(1, 25)

# `ABILITY.build_style`: what the builder does once the structure is placed.
BUILDER_STAYS, BUILDER_LEAVES, BUILDER_IS_CONSUMED = range(3)

# `ABILITY.autocast`: when the actor uses it without an order, within `autocast_range`.
(
    NEVER,
    WHEN_IDLE,  # No target: a gateway's transformation.
    WHEN_DAMAGED,  # No target: an immortal's barrier.
    ON_ENGAGED_TARGET,  # The unit that it is attacking: charge, lock-on.
    ON_ENEMY,  # The nearest that passes the filter: a widow mine.
    ON_INJURED_ALLY,  # The nearest that passes the filter and lacks what the first effect restores.
) = range(6)

# `EFFECT.opcode`.
(
    DAMAGE,  # `amount` + `bonus` against `bonus_flags`, and `shield_bonus` to shields. Armor if `uses_armor`.
    HEAL,  # Up to `amount`, costing the caster `energy_per_point`.
    RESTORE_SHIELDS,  # The same.
    RESTORE_ENERGY,
    DRAIN,  # Up to `amount` of energy and `shield_bonus` of shields; damages by `bonus` per point of energy.
    APPLY_BUFF,
    REMOVE_BUFF,
    SPAWN,  # `count` of `unit_type` at the recipient, for the caster's owner, who is their parent.
    TELEPORT,  # The recipient goes to the target point; for PARENT, to the caster's position.
    RECALL,  # The recipient goes beside the caster.
    KNOCKBACK,  # By `amount` cells, away from the center.
    REVEAL,  # Vision and detection within `radius`, until its last repeat.
    KILL,
) = range(1, 14)

# `EFFECT.recipient`. With a `radius`, it is the center of the area, and every unit that passes the filter
# there is affected.
TARGET, CASTER, PARENT = range(3)

# `FILTER.alliances` bits, relative to the actor. OWN does not include the actor itself.
SELF, OWN, ENEMY, NEUTRAL = 1, 2, 4, 8

# `WEAPON.splash_shape`. Each ring of `splash_radii` takes its `splash_fractions` of the damage.
(
    NO_SPLASH,
    AROUND_TARGET,
    AROUND_ATTACKER,
    ALONG_LINE,  # From the attacker through the target, for `splash_length`.
    ACROSS_LINE,  # Through the target, perpendicular to the shot, `splash_length` in all.
    BOUNCE,  # Ring i is the (i + 1)th bounce, to the nearest other enemy within its radius.
) = range(6)


def define_fields(dtype: type, names: str) -> list[tuple[Any, ...]]:
    """Every scalar is 64 bits wide, so that numba compiles each rule for one signature only."""
    return [(name, dtype) for name in names.split()]


# A unit passes if it has all of `required`, any of `any_of` (unless 0), and none of `excluded`.
FILTER = np.dtype(define_fields(np.int64, "required any_of excluded alliances"))

# The statistic becomes (base + every addend) * every factor. `upgrade` is NONE in a buff.
MODIFIER = np.dtype([*define_fields(np.int64, "upgrade stat"), *define_fields(np.float64, "addend factor")])

UNIT_TYPE = np.dtype(
    [
        *define_fields(np.int64, "flags width height"),  # The footprint, or 0 if it occupies none.
        # The diagonal rows of cells that the footprint lacks at that corner and at the opposite one.
        *define_fields(np.int64, "bottom_left_bevel top_left_bevel"),
        *define_fields(np.float64, "radius acceleration turn_rate creep_speed_factor"),  # Radians per loop.
        ("stats", np.float64, (STAT_COUNT,)),
        *define_fields(np.float64, "food_required max_shields shield_regeneration shield_regeneration_delay"),
        *define_fields(np.float64, "initial_energy max_energy detection_range power_radius creep_radius"),
        *define_fields(np.float64, "lifetime pickup_radius repair_time harvest_time_factor"),
        *define_fields(np.int64, "resource_amount"),  # What a new resource holds.
        *define_fields(np.int64, "harvest_load"),  # Of a resource or gas structure; a MULE's replaces it.
        *define_fields(np.int64, "minerals vespene"),  # Its whole value, including the source of a morph.
        *define_fields(np.int64, "target_priority cargo_size cargo_capacity"),
        *define_fields(np.int64, "creation_ability"),  # The BUILD, BUILD_ADD_ON or WARP_IN that starts it.
        *define_fields(np.int64, "completed_type"),  # What it becomes when built: a creep tumor burrows.
        *define_fields(np.int64, "rich_type"),  # What a gas structure is on a geyser with a higher load.
        *define_fields(np.int64, "detached_type"),  # What an add-on is without a host.
        *define_fields(np.int64, "tech_lab_type reactor_type"),  # What add-ons become when it is their host.
        *define_fields(np.int64, "death_effect"),  # Also starts at the end of `lifetime`.
        *define_fields(np.int64, "api_id observed_id"),  # The second is its id in `hbot.game.unit_types`.
        # Its exact ability of each category that the rules order by themselves, or NONE.
        *define_fields(np.int64, "move_ability attack_ability gather_ability return_ability"),
        *define_fields(np.int64, "weapon_count ability_count autocast_count modifier_count"),
        ("weapons", np.int64, (3,)),  # The main weapon is first.
        ("tech_aliases", np.int64, (3,)),  # Other types as which it meets `required_type`, padded with NONE.
        ("abilities", np.int64, (MAX_TYPE_ABILITIES,)),  # The `autocast_count` that have an autocast first.
        ("modifiers", MODIFIER, (16,)),
    ]
)

WEAPON = np.dtype(
    [
        ("filter", FILTER),  # `any_of` is its planes. Splash uses it too, with `splash_alliances`.
        *define_fields(np.float64, "range min_range scan_range range_slop period damage_point missile_speed"),
        *define_fields(np.float64, "damage damage_per_level bonus bonus_per_level shield_bonus"),
        *define_fields(np.float64, "structure_damage"),  # If not 0, replaces the damage, and ignores armor.
        *define_fields(np.float64, "zone_radius"),  # If not 0, it hits only this near to the unit's aim.
        *define_fields(np.int64, "attack_count bonus_flags is_melee is_suicide needs_enabling"),
        *define_fields(np.int64, "has_turret fires_while_moving"),  # A turret need not face its target.
        *define_fields(np.int64, "hit_effect hit_effect_upgrade"),  # It starts only once that is researched.
        *define_fields(np.int64, "splash_shape splash_alliances"),
        ("splash_length", np.float64),
        ("splash_radii", np.float64, (3,)),  # Ascending, padded with 0.
        ("splash_fractions", np.float64, (3,)),
    ]
)

ABILITY = np.dtype(
    [
        *define_fields(np.int64, "category target api_id generic_id"),  # `generic_id` is an API id, or 0.
        *define_fields(np.int64, "observed_id"),  # Its id in `hbot.game.ability_types`.
        *define_fields(np.int64, "minerals vespene"),  # What the order costs, without the source of a morph.
        *define_fields(np.float64, "energy health_cost range"),
        # The time to build, train, research or morph, as measured; for CAST, the channel before the effect.
        *define_fields(np.float64, "duration random_duration"),
        *define_fields(np.float64, "fast_duration"),  # Of a WARP_IN at an accelerated power source.
        *define_fields(np.float64, "cooldown initial_cooldown"),
        *define_fields(np.int64, "cooldown_index"),  # 1 to 3 in the actor, shared if equal; 0 for none.
        *define_fields(np.int64, "has_player_cooldown"),  # The index is then into the owner's cooldowns.
        *define_fields(np.int64, "product product_count intermediate upgrade effect"),
        *define_fields(np.int64, "required_type required_upgrade needs_tech_lab build_style rally_index"),
        *define_fields(np.int64, "is_instant"),  # A CAST that leaves the actor's orders as they are.
        *define_fields(np.int64, "is_repeating"),  # A CAST that repeats every `duration` while it has effect.
        *define_fields(np.int64, "needs_vision"),  # Of its target point.
        *define_fields(np.int64, "required_buff excluded_buff"),  # On the actor: decloak and cloak.
        *define_fields(np.int64, "autocast autocast_is_default"),
        ("autocast_range", np.float64),
        ("filter", FILTER),  # For a unit target.
    ]
)

EFFECT = np.dtype(
    [
        *define_fields(np.int64, "opcode recipient next_effect"),  # The next one starts at the same time.
        *define_fields(np.float64, "delay period radius"),
        *define_fields(np.int64, "repeat_count"),  # How often it is applied, `period` apart; at least 1.
        *define_fields(np.float64, "amount bonus shield_bonus energy_per_point"),
        *define_fields(np.int64, "bonus_flags uses_armor excludes_target buff unit_type count"),
        *define_fields(np.int64, "orders_spawn"),  # The spawned units get a smart order to the target.
        *define_fields(np.int64, "api_id"),  # If not 0, observations list it until its last repeat.
        ("filter", FILTER),
    ]
)

BUFF = np.dtype(
    [
        *define_fields(np.int64, "api_id flags"),  # An `api_id` of 0 is not shown.
        *define_fields(np.float64, "duration period"),  # The duration may be infinite.
        *define_fields(np.float64, "absorption"),  # It ends after absorbing this much damage, if not 0.
        *define_fields(np.float64, "leash_range"),  # It ends this far from its caster or with it, if not 0.
        *define_fields(np.int64, "periodic_effect expiry_effect"),  # Their target is the buff's holder.
        *define_fields(np.int64, "is_queued"),  # Another application runs after this one, not instead of it.
        *define_fields(np.int64, "modifier_count"),
        ("modifiers", MODIFIER, (3,)),
    ]
)

GAME_DATA = np.dtype(
    [
        *define_fields(np.int64, "larva_type"),
        ("unit_types", UNIT_TYPE, (MAX_UNIT_TYPES,)),
        ("weapons", WEAPON, (MAX_WEAPONS,)),
        ("abilities", ABILITY, (MAX_ABILITIES,)),
        ("effects", EFFECT, (MAX_EFFECTS,)),
        ("buffs", BUFF, (MAX_BUFFS,)),
        ("upgrade_api_ids", np.int64, (MAX_UPGRADES,)),
    ]
)
