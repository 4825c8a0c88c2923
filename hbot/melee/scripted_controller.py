"""The scripted and the random controller, over the same goals and army options as the learned one."""

from dataclasses import dataclass

import numpy as np

from hbot.melee import army, goals
from hbot.melee.player import Decisions
from hbot.rl.sampling import CounterRng, sample_valid_action


@dataclass(frozen=True)
class ScriptedController:
    """Expands while it is safe, answers what it has scouted, and attacks with an advantage or a full army."""

    first_scout_seconds: float = 50
    scout_interval_seconds: float = 130
    opening_strength: float = 150  # Below it, it expands only after the enemy has.
    rush_seconds: float = 300  # Until then, an enemy that was scouted on one base is taken to be rushing.
    rush_strength: float = 2000  # The army that makes a rush harmless.
    strength_per_worker: float = 110  # Above 22 workers. With less than this, it takes no further base.
    danger_ratio: float = 0.9  # Of the known enemy army to the own.
    attack_ratio: float = 1.3  # Of the own army to the estimate of the enemy's.
    attack_strength: float = 3200
    attack_supply: float = 180
    retreat_ratio: float = 1.25
    enemy_strength_per_minute: float = 450  # From minute 3 on: the estimate when scouting shows less.

    def decide(self, summaries: np.ndarray, option_mask: np.ndarray) -> Decisions:
        columns = self._select_investments(summaries), self._select_compositions(summaries)
        return Decisions(np.stack([*columns, self._select_options(summaries, option_mask)], 1))

    def detect_danger(self, summaries: np.ndarray) -> np.ndarray:
        strength = summaries["strength"]
        return (summaries["enemy_strength"] > self.danger_ratio * strength + 350) | (
            summaries["threat"] > 0.8 * strength + 100
        )

    def _detect_rush(self, summaries: np.ndarray) -> np.ndarray:
        seconds = summaries["seconds"]
        has_one_base = (summaries["has_scouted"] > 0) & (summaries["enemy_bases"] < 2)
        is_suspect = (
            (summaries["enemy_producers"] >= 2) | (summaries["enemy_strength"] > 100) | (seconds > 170)
        )
        return (
            has_one_base
            & is_suspect
            & (seconds < self.rush_seconds)
            & (summaries["strength"] < self.rush_strength)
        )

    def _select_investments(self, summaries: np.ndarray) -> np.ndarray:
        strength, workers = summaries["strength"], summaries["workers"]
        is_in_danger = self.detect_danger(summaries)
        is_exposed = self._detect_rush(summaries) | (
            strength < self.strength_per_worker * (workers.clip(max=50) - 22)
        )
        is_exposed |= summaries["threat"] > 0.3 * strength
        is_exposed |= (summaries["enemy_strength"] > strength) | (summaries["enemy_bases"] < 2) & (
            strength < self.opening_strength
        )
        is_exposed |= (summaries["seconds"] < self.rush_seconds) & (
            summaries["enemy_melee_strength"] > strength / 3
        )
        is_exposed &= summaries["minerals"] < 800
        is_in_danger |= (
            self._detect_rush(summaries)
            & (summaries["enemy_producers"] >= 2)
            & (strength < 300)
            & (workers >= 19)
        )
        return np.select([is_in_danger, is_exposed], [goals.ARMY, goals.BALANCED], goals.ECONOMY)

    def _select_compositions(self, summaries: np.ndarray) -> np.ndarray:
        air_strength = summaries["enemy_air_strength"]
        expects_air = (summaries["has_enemy_air_tech"] > 0) & (summaries["enemy_strength"] < 800)
        faces_air = expects_air | (air_strength > 0.25 * summaries["enemy_strength"] + 50)
        needs_units_now = (summaries["strength"] < 500) & self._detect_rush(summaries)
        return np.select([faces_air, needs_units_now], [goals.ANTI_AIR, goals.LIGHT], goals.HEAVY)

    def _select_options(self, summaries: np.ndarray, option_mask: np.ndarray) -> np.ndarray:
        strength, seconds = summaries["strength"], summaries["seconds"]
        estimate = np.maximum(
            summaries["enemy_strength"], self.enemy_strength_per_minute * (seconds / 60 - 3).clip(0, 7)
        )
        estimate += summaries["enemy_defense_strength"] / 2
        starts_attack = (strength > np.maximum(self.attack_ratio * estimate, self.attack_strength)) | (
            summaries["supply_used"] >= self.attack_supply
        )
        has_won = (summaries["enemy_strength"] + summaries["enemy_defense_strength"] < strength / 3) & (
            seconds > 900
        )
        starts_scout = summaries["seconds_since_scout"] > np.where(
            seconds < 100, self.first_scout_seconds, self.scout_interval_seconds
        )
        starts_scout &= (seconds >= 100) | (summaries["seconds_since_scout"] >= seconds - 1)
        return select_army_options(
            summaries, option_mask, starts_attack | has_won, starts_scout, self.retreat_ratio
        )


def select_army_options(
    summaries: np.ndarray,
    option_mask: np.ndarray,
    starts_attack: np.ndarray,
    starts_scout: np.ndarray,
    retreat_ratios: np.ndarray | float,
) -> np.ndarray:
    """An attack continues until the army is outmatched. A threat at home ends it, unless it is far along."""
    strength, option, progress = summaries["strength"], summaries["option"], summaries["progress"]
    is_outmatched = (summaries["local_enemy_strength"] > retreat_ratios * summaries["local_strength"]) & (
        progress > 0.15
    )
    is_outmatched &= summaries["supply_used"] < 170
    is_retreating = is_outmatched | ((option == army.RETREAT) & (summaries["option_seconds"] < 8))
    is_attacking = starts_attack | (
        (option == army.ATTACK_OPTION) & (retreat_ratios * 1.3 * strength > summaries["enemy_strength"])
    )
    ignores_threat = is_attacking & ((summaries["threat"] < 0.2 * strength) | (progress > 0.7))
    preferences = {
        army.RETREAT: is_retreating & (progress > 0.15),
        army.DEFEND: ~ignores_threat,
        army.ATTACK_OPTION: is_attacking,
        army.SCOUT: starts_scout,
    }
    conditions = [condition & option_mask[:, option] for option, condition in preferences.items()]
    return np.select(conditions, list(preferences), army.GATHER)


class RandomController:
    def decide(self, summaries: np.ndarray, option_mask: np.ndarray) -> Decisions:
        samples = CounterRng(summaries["seed"], summaries["game_loop"], 0).random((len(summaries), 3))
        columns = (samples[:, :2] * [len(goals.INVESTMENTS), len(goals.COMPOSITIONS)]).astype(np.int64)
        return Decisions(np.column_stack([columns, sample_valid_action(option_mask, samples[:, 2])]))
