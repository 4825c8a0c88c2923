"""One race's player of a batch of 1v1 games: a controller over the macro and the army options."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from hbot.game.player_view import PlayerView
from hbot.macro.agents import MacroAgent
from hbot.macro.goal import Goal
from hbot.macro.observation import MacroObservation
from hbot.macro.placement import get_layout
from hbot.macro.player import MacroPlayer
from hbot.melee.army import ATTACK_OPTION, GATHER, Army
from hbot.melee.flat_tables import compute_keys
from hbot.melee.game_summary import summarize_games
from hbot.melee.goals import ECONOMY, LIGHT, create_goal
from hbot.melee.layout_batch import LayoutBatch
from hbot.melee.micro.engagement import Micro
from hbot.melee.scouting_memory import ScoutingMemory
from hbot.melee.tactical_state import TacticalState
from hbot.replay.format import LADDER_LOOPS_PER_SECOND

DECISION_LOOPS = 96
EXTRA_PRODUCER_MINERALS = 425  # Above a townhall's cost, so that saving for one is undisturbed.


class Decisions(NamedTuple):
    actions: np.ndarray  # [B, 3]: the investment, the composition and the army option.
    goals: Mapping[int, Goal] = {}  # By row. Each replaces that of the investment and the composition.
    probabilities: Sequence[np.ndarray] | None = None  # [B, choices] for each column of `actions`.
    win_probabilities: np.ndarray | None = None
    states: Sequence[str] = ()  # Of hDQN's state machine.


class MeleeController(Protocol):
    def decide(self, summaries: np.ndarray, option_mask: np.ndarray) -> Decisions:
        """`summaries` is [B] of `GAME_SUMMARY`. `option_mask` has the army options that can start."""


class SharedMacroPlayer(MacroPlayer):
    """A macro that leaves the army's borrowed units alone, and keeps the cost of what its goal lacks.

    On its own, the macro defers units that the end of its goal does not wait for. Where `is_units_first`,
    structures and research wait instead, while a producer is free for a unit of the goal, and producers that
    the goal does not name wait for a surplus.
    """

    def __init__(self, agent: MacroAgent, num_envs: int) -> None:
        super().__init__(agent.race, num_envs, agent.select_candidates)
        self.borrowed_keys, self.missing_costs = np.zeros(0, np.int64), np.zeros(num_envs)
        self.is_units_first = np.zeros(num_envs, bool)
        catalog = self.catalog
        self._is_deferred = catalog.is_purchase & (catalog.unit_supply == 0) & ~catalog.hosts.any(1)
        self._is_deferred[[catalog.supply, catalog.expand, catalog.gas, catalog.booster]] = False
        self._costs = (self.catalog.minerals + self.catalog.vespene) / self.catalog.product_counts

    def observe(self, view: PlayerView) -> MacroObservation:
        units, env_indices = view.units, view.players["env_index"]
        if len(self.borrowed_keys):
            units["is_reserved"] |= np.isin(
                compute_keys(env_indices[units["row"]], units["tag"]), self.borrowed_keys
            )
        obs = super().observe(view)
        self.missing_costs[env_indices] = obs.needs.deficits @ self._costs
        is_due = obs.is_selectable & (self.catalog.unit_supply > 0) & (obs.initiation.vespene_gaps == 0)
        is_extra = (obs.needs.deficits == 0) & (view.players["minerals"] < EXTRA_PRODUCER_MINERALS)[:, None]
        is_deferred = (is_due.any(1, keepdims=True) | is_extra) & self._is_deferred
        is_allowed = ~(is_deferred & self.is_units_first[env_indices, None])
        obs.is_selectable, obs.can_start = obs.is_selectable & is_allowed, obs.can_start & is_allowed
        return obs


class MeleePlayer:
    """State is indexed by env index, so a view may have any subset of the games."""

    def __init__(self, num_envs: int, macro_agent: MacroAgent, micros: Sequence[Micro]) -> None:
        self.race, self.macro_agent = macro_agent.race, macro_agent
        self.macro = SharedMacroPlayer(macro_agent, num_envs)
        self.army = Army(num_envs, micros)
        self._memory, self._layouts = ScoutingMemory(num_envs), LayoutBatch(num_envs)
        self._seeds, self._option_start_loops = np.zeros((2, num_envs), np.int64)
        self._actions = np.zeros((num_envs, 3), np.int64)

    def start_game(self, view: PlayerView, row: int, seed: int) -> None:
        env_index = int(view.players["env_index"][row])
        self.macro.start_game(view, row, Goal())
        self._layouts.reset(env_index, get_layout(view, row))
        self._memory.reset(env_index)
        self.army.reset(env_index)
        self._seeds[env_index], self._option_start_loops[env_index] = seed, 0
        self._actions[env_index], self.macro.missing_costs[env_index] = (ECONOMY, LIGHT, GATHER), 0

    def observe(self, view: PlayerView) -> TacticalState:
        """Update what the player remembers."""
        state = TacticalState(view, self._memory.update(view), self._layouts)
        if (is_attacking := self.army.options[state.env_indices] == ATTACK_OPTION).any():
            points, loops = state.army_positions[is_attacking], view.players["game_loop"][is_attacking]
            self._layouts.record_visits(state.env_indices[is_attacking], points, loops)
        return state

    def describe(self, state: TacticalState) -> tuple[np.ndarray, np.ndarray]:
        """Return the arguments of `MeleeController.decide`."""
        summaries, env_indices = summarize_games(state, self._memory.has_observed_type), state.env_indices
        summaries["investment"], summaries["composition"], summaries["option"] = self._actions[env_indices].T
        summaries["seed"], summaries["missing_cost"] = (
            self._seeds[env_indices],
            self.macro.missing_costs[env_indices],
        )
        start_loops = {
            "option_seconds": self._option_start_loops,
            "seconds_since_scout": self.army.scouts.start_loops,
        }
        for name, loops in start_loops.items():
            summaries[name] = (summaries["game_loop"] - loops[env_indices]) / LADDER_LOOPS_PER_SECOND
        return summaries, self.army.find_available_options(state)

    def apply_decisions(self, summaries: np.ndarray, decisions: Decisions) -> None:
        env_indices, options = summaries["env_index"], decisions.actions[:, 2]
        has_changed = options != summaries["option"]
        self._option_start_loops[env_indices[has_changed]] = summaries["game_loop"][has_changed]
        self._actions[env_indices], self.army.options[env_indices] = decisions.actions, options
        for row, (investment, composition, _) in enumerate(decisions.actions.tolist()):
            goal = decisions.goals.get(row) or create_goal(self.race, investment, composition, summaries[row])
            # A larva is nearly always free, so Zerg would never build a structure.
            self.macro.is_units_first[env_indices[row]] = row not in decisions.goals and self.race != "Zerg"
            if goal is not self.macro.memory.goals[env_indices[row]]:
                self.macro.set_goal(env_indices[row], goal)

    def command_army(self, state: TacticalState) -> np.ndarray:
        """Return rows of `ACTION`. Call it every 16 loops, and every 8 in games where `army.is_engaged`."""
        actions, is_borrowed = self.army.step(state)
        self.macro.borrowed_keys = compute_keys(
            state.env_indices[state.rows[is_borrowed]], state.units["tag"][is_borrowed]
        )
        return actions
