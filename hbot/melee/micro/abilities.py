"""The one ability of each unit type that the micro may use, and when the game would accept it."""

import numpy as np

from hbot.melee.unit_properties import TABLES, TYPE_COUNT

# What the ability does, which also determines its target.
NONE, BOOST, DEPLOY, UNDEPLOY, ESCAPE, AREA_SPELL, UNIT_SPELL, HEAL, KIND_COUNT = range(9)

_ABILITIES = {
    "Marine": ("EFFECT_STIM_MARINE", BOOST),
    "Marauder": ("EFFECT_STIM_MARAUDER", BOOST),
    "SiegeTank": ("SIEGEMODE_SIEGEMODE", DEPLOY),
    "SiegeTankSieged": ("UNSIEGE_UNSIEGE", UNDEPLOY),
    "WidowMine": ("BURROWDOWN_WIDOWMINE", DEPLOY),
    "WidowMineBurrowed": ("BURROWUP_WIDOWMINE", UNDEPLOY),
    "Medivac": ("MEDIVACHEAL_HEAL", HEAL),
    "Battlecruiser": ("YAMATO_YAMATOGUN", UNIT_SPELL),
    "Queen": ("TRANSFUSION_TRANSFUSION", HEAL),
    "Ravager": ("EFFECT_CORROSIVEBILE", AREA_SPELL),
    "LurkerMP": ("BURROWDOWN_LURKER", DEPLOY),
    "LurkerMPBurrowed": ("BURROWUP_LURKER", UNDEPLOY),
    "Stalker": ("EFFECT_BLINK_STALKER", ESCAPE),
    "Sentry": ("GUARDIANSHIELD_GUARDIANSHIELD", BOOST),
    "HighTemplar": ("PSISTORM_PSISTORM", AREA_SPELL),
    "VoidRay": ("EFFECT_VOIDRAYPRISMATICALIGNMENT", BOOST),
}
_DEPLOYED_RANGES = {"SiegeTank": 13, "WidowMine": 5, "LurkerMP": 8}
_DEPLOYED_RANGES |= {"SiegeTankSieged": 13, "WidowMineBurrowed": 5, "LurkerMPBurrowed": 8}

SPECIAL_ABILITY = np.zeros(
    TYPE_COUNT,
    [
        *((name, np.int64) for name in ("kind", "api_id", "required_upgrade", "buff_mask", "cooldown")),
        *((name, np.float32) for name in ("energy", "health_cost", "range")),
    ],
)
for _type_name, (_name, _kind) in _ABILITIES.items():
    _ability = TABLES.record[0]["abilities"][TABLES.ability_by_name[_name]]
    _buff = TABLES.record[0]["effects"][_ability["effect"]]["buff"] if _kind == BOOST else 0
    SPECIAL_ABILITY[TABLES.unit_type_by_name[_type_name]] = (
        _kind,
        _ability["api_id"],
        _ability["required_upgrade"],
        (_buff != 0) << _buff,
        _ability["cooldown"] and _ability["cooldown"] + _ability["duration"] + 16,
        max(_ability["energy"], 5 * (_kind == HEAL)),
        _ability["health_cost"],
        _DEPLOYED_RANGES.get(_type_name, _ability["range"]),
    )
ABILITY_KIND = SPECIAL_ABILITY["kind"].copy()


class AbilityCooldowns:
    """Observations show no ability's cooldown, so each use is remembered."""

    def __init__(self, num_envs: int) -> None:
        self._ready_loops: list[dict[int, int]] = [{} for _ in range(num_envs)]  # By tag.

    def reset(self, env_index: int) -> None:
        self._ready_loops[env_index].clear()

    def find_usable(self, players: np.ndarray, units: np.ndarray) -> np.ndarray:
        """Return whether each unit has the research, energy and health for its ability, off cooldown."""
        abilities, rows = SPECIAL_ABILITY[units["unit_type"]], units["row"]
        upgrades = abilities["required_upgrade"]
        is_usable = (
            (abilities["kind"] != NONE)
            & ((upgrades == 0) | (players["upgrades"][rows, upgrades] != 0))
            & (units["energy"] >= abilities["energy"])
            & (units["health"] > abilities["health_cost"])
            & (units["buffs"] & abilities["buff_mask"] == 0)
        )
        env_indices, loops, tags = players["env_index"][rows], players["game_loop"][rows], units["tag"]
        for index in np.flatnonzero(is_usable & (abilities["cooldown"] > 0)).tolist():
            is_usable[index] = loops[index] >= self._ready_loops[env_indices[index]].get(tags[index], 0)
        return is_usable

    def record_uses(self, players: np.ndarray, units: np.ndarray) -> None:
        cooldowns = SPECIAL_ABILITY["cooldown"][units["unit_type"]]
        for unit, cooldown in zip(units[cooldowns > 0], cooldowns[cooldowns > 0], strict=True):
            player = players[unit["row"]]
            self._ready_loops[player["env_index"]][unit["tag"]] = player["game_loop"] + cooldown
