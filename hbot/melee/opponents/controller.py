"""The controller of the scripted opponents, which follows a build order in each game."""

import numpy as np

from hbot.macro.agents import SCRIPTED, load_macro_agent
from hbot.macro.goal import Goal
from hbot.melee import army, goals
from hbot.melee.micro.scripted import ATTACK_MOVE, MOST_DANGEROUS, ScriptedMicro
from hbot.melee.opponents.build_orders import BuildOrder
from hbot.melee.player import Decisions, MeleePlayer
from hbot.melee.scripted_controller import ScriptedController, select_army_options

NEARLY_MET_COST = 150  # A step ends when what its goal lacks, and has not ordered, costs at most this.
MAX_BANK = 600  # Above it, the follow-up spends the minerals.
MAX_ATTACK_SUPPLY_USED = 185  # A nearly full army attacks, whatever its supply threshold is.


class BuildOrderController:
    """It also owns the micro, since a build order names its own."""

    def __init__(self, num_envs: int) -> None:
        self.micro = ScriptedMicro()
        self.build_orders: dict[int, BuildOrder] = {}
        self._step_indices, self._attack_counts = np.zeros((2, num_envs), np.int64)
        self._was_following = np.zeros(num_envs, bool)
        self._fallback = ScriptedController()

    def assign_build_order(
        self, env_index: int, build_order: BuildOrder, targeting_rule: int | None = None
    ) -> None:
        """Call it at the start of each game."""
        self.build_orders[env_index] = build_order
        self._step_indices[env_index] = self._attack_counts[env_index] = self._was_following[env_index] = 0
        self.micro.targeting_rules[env_index] = (
            (targeting_rule or MOST_DANGEROUS) if build_order.file.micro == "scripted" else ATTACK_MOVE
        )

    def decide(self, summaries: np.ndarray, option_mask: np.ndarray) -> Decisions:
        actions, step_goals = self._fallback.decide(summaries, option_mask).actions, {}
        is_outnumbered = self._fallback.detect_danger(summaries)
        files = [self.build_orders[env_index].file for env_index in summaries["env_index"].tolist()]
        for row, (file, summary) in enumerate(zip(files, summaries, strict=True)):
            is_in_danger = file.adapts and is_outnumbered[row]
            faces_air = file.adapts and summary["enemy_air_strength"] > summary["anti_air_strength"]
            if not faces_air:
                actions[row, 1] = goals.COMPOSITIONS.index(file.follow_up or "Light")
            has_surplus = file.follow_up is not None and summary["minerals"] > MAX_BANK
            if goal := self._advance_steps(summary, is_in_danger or faces_air or has_surplus):
                step_goals[row] = goal

        env_indices, seconds, options = summaries["env_index"], summaries["seconds"], summaries["option"]
        times, supplies, increments, retreat_ratios, harass_times = np.array(
            [
                (
                    table.time,
                    table.army_supply,
                    table.supply_increment,
                    table.retreat_ratio,
                    table.harass_time,
                )
                for table in (file.attack for file in files)
            ],
            float,
        ).T
        has_army = summaries["army_supply"] >= supplies + increments * self._attack_counts[env_indices]
        starts_attack = (seconds >= times) & (has_army | (summaries["supply_used"] >= MAX_ATTACK_SUPPLY_USED))
        last_scout_times = seconds - summaries["seconds_since_scout"]
        starts_scout = np.array(
            [
                any(last + 1 < time <= now for time in file.scout_times)
                for file, last, now in zip(files, last_scout_times.tolist(), seconds.tolist(), strict=True)
            ]
        )
        selected = select_army_options(summaries, option_mask, starts_attack, starts_scout, retreat_ratios)
        is_harassing = (seconds >= harass_times) & (self._attack_counts[env_indices] == 0)
        actions[:, 2] = np.where(
            (selected == army.GATHER) & is_harassing & option_mask[:, army.HARASS], army.HARASS, selected
        )
        self._attack_counts[env_indices] += (
            (options == army.ATTACK_OPTION) & (selected != options) & (selected != army.DEFEND)
        )
        return Decisions(actions, step_goals)

    def _advance_steps(self, summary: np.void, is_interrupted: bool) -> Goal | None:
        """Return the current step's goal, or None after the last step or during an interruption."""
        env_index = summary["env_index"]
        build_order, index = self.build_orders[env_index], self._step_indices[env_index]
        steps = build_order.steps
        if index < len(steps) - (build_order.file.follow_up is None):
            is_met = self._was_following[env_index] and summary["missing_cost"] <= NEARLY_MET_COST
            index += is_met or summary["seconds"] >= steps[index].end_seconds
        is_following = index < len(steps) and not is_interrupted
        self._step_indices[env_index], self._was_following[env_index] = index, is_following
        return steps[index].goal if is_following else None


def create_opponent_player(race: str, num_envs: int) -> tuple[MeleePlayer, BuildOrderController]:
    """Everything in it is scripted, so it needs no weights."""
    controller = BuildOrderController(num_envs)
    micros = [controller.micro] * len(army.ARMY_OPTIONS)
    return MeleePlayer(num_envs, load_macro_agent(race, SCRIPTED), micros), controller
