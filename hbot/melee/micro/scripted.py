"""The scripted micro: focus fire, kiting, and each ability on a fixed condition."""

import numpy as np

from hbot.melee import unit_properties as properties
from hbot.melee.micro import abilities
from hbot.melee.micro.engagement import FIRST_TARGET, FOLLOW_OPTION, STEP_BACK, USE_ABILITY, Engagement

# How targets in range are ranked. `AUTOMATIC` leaves them to the game, and `ATTACK_MOVE` everything.
MOST_DANGEROUS, WEAKEST, AUTOMATIC, ATTACK_MOVE = range(4)
KITING_COOLDOWN = 14  # A unit steps back only if its weapon needs this many loops.
MIN_STIM_VITALITY, ESCAPE_VITALITY = 0.55, 0.5


class ScriptedMicro:
    def __init__(self) -> None:
        self.targeting_rules: dict[int, int] = {}  # By env index. The default is `MOST_DANGEROUS`.

    def select_actions(self, engagement: Engagement) -> np.ndarray:
        env_indices = engagement.players["env_index"].tolist()
        rules = np.array([self.targeting_rules.get(index, MOST_DANGEROUS) for index in env_indices])[
            engagement.rows
        ]
        threats = properties.MAX_DAMAGE_RATE[engagement.target_types] + 0.01
        priorities = np.where(rules[:, None] == WEAKEST, 1, threats * engagement.damage_rates)
        is_candidate = (engagement.range_gaps <= 0) & (
            properties.IS_ARMED[engagement.target_types] | properties.IS_ARMY[engagement.target_types]
        )
        scores = (
            is_candidate * priorities / engagement.target_vitality * (1 + 0.2 * engagement.is_current_target)
        )
        has_target = is_candidate.any(1) & (rules != AUTOMATIC)
        actions = np.where(has_target, FIRST_TARGET + scores.argmax(1), FOLLOW_OPTION)
        mask = engagement.action_mask
        actions[mask[:, STEP_BACK] & _should_step_back(engagement)] = STEP_BACK
        actions[mask[:, USE_ABILITY] & _should_use_ability(engagement)] = USE_ABILITY
        return np.where(rules == ATTACK_MOVE, FOLLOW_OPTION, actions)


class AttackMove:
    """The baseline: it uses no ability but the autocast ones, and leaves targets to the game."""

    def select_actions(self, engagement: Engagement) -> np.ndarray:
        return np.full(len(engagement.rows), FOLLOW_OPTION)


def _should_step_back(engagement: Engagement) -> np.ndarray:
    threat = engagement.nearest_threats
    gaps, is_reloading = (
        engagement.threat_gaps[threat],
        engagement.units["weapon_cooldown"] >= KITING_COOLDOWN,
    )
    outranges = engagement.ranges[threat] >= engagement.threat_ranges[threat] + 1
    is_focused = (engagement.relative_vitality < -0.33) & (engagement.ranges.max(1) > 2)
    is_defenseless = ~properties.IS_ARMED[engagement.types] & (
        abilities.ABILITY_KIND[engagement.types] != abilities.DEPLOY
    )
    return (is_reloading & ((outranges & (gaps < 1.5)) | (is_focused & (gaps < 0.5)))) | (
        is_defenseless & (gaps < 0)
    )


def _should_use_ability(engagement: Engagement) -> np.ndarray:
    ability, vitality = abilities.SPECIAL_ABILITY[engagement.types], engagement.vitality_fractions
    is_fighting = (engagement.range_gaps[:, 0] < 1.5) & properties.IS_ARMED[engagement.target_types[:, 0]]
    distances = engagement.ability_distances
    conditions = {
        abilities.BOOST: is_fighting & (vitality > MIN_STIM_VITALITY),
        abilities.DEPLOY: (distances < ability["range"].clip(7)) & (distances > 2),
        abilities.UNDEPLOY: distances > ability["range"].clip(8),
        abilities.ESCAPE: (vitality < ESCAPE_VITALITY) & (engagement.threat_gaps.min(1) < 0),
        abilities.AREA_SPELL: engagement.edge_distances[:, 0] > 3,
        abilities.UNIT_SPELL: engagement.target_vitality[:, 0] > 120,
        abilities.HEAL: properties.IS_QUEEN[engagement.types],  # A medivac's is an autocast.
    }
    return np.select([ability["kind"] == kind for kind in conditions], list(conditions.values()), False)
