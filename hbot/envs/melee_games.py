"""A batch of simulated 1v1 games between Melee players, which advance one controller decision at a time."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from hbot.envs.macro_games import step_macro
from hbot.game.maps import Map
from hbot.game.observation import GAME_STEP
from hbot.game.tables import records
from hbot.macro.player import STEP_LOOPS
from hbot.melee.agents import MeleeAgent
from hbot.melee.opponents.build_orders import ScriptedOpponent
from hbot.melee.opponents.controller import BuildOrderController, create_opponent_player
from hbot.melee.player import DECISION_LOOPS, Decisions, MeleeController, MeleePlayer
from hbot.melee.tactical_state import TacticalState
from hbot.sim.simulator import Simulator
from hbot.sim.simulator_view import SimulatorView

type Opponent = ScriptedOpponent | MeleeAgent


@dataclass(frozen=True)
class Perturbation:
    """A change to one game's conditions, of which the players know nothing."""

    value_spread: float = 0.0  # Each type's health, speed and damage is scaled by 1 plus or minus this.
    targeting_rule: int | None = None  # For a scripted opponent with micro. See `ScriptedMicro`.
    latency_loops: int = 0  # Of player 1's army commands. A multiple of `GAME_STEP`.


class GameSetup(NamedTuple):
    game_map: Map
    seed: int
    opponent: Opponent
    perturbation: Perturbation = Perturbation()


class _Side:
    """A `MeleePlayer` as one side of some games, each with its own controller."""

    def __init__(self, player: MeleePlayer, player_id: int) -> None:
        self.player, self.player_id = player, player_id
        self.controllers: dict[int, MeleeController] = {}  # By env index.

    def decide(self, state: TacticalState) -> None:
        summaries, option_mask = self.player.describe(state)
        controllers = [self.controllers[env_index] for env_index in state.env_indices.tolist()]
        for controller in {id(controller): controller for controller in controllers}.values():
            rows = [row for row, other in enumerate(controllers) if other is controller]
            self.player.apply_decisions(
                summaries[rows], controller.decide(summaries[rows], option_mask[rows])
            )


class MeleeGames:
    """The caller makes player 1's decisions. Agent opponents of one race must share a macro and micros."""

    def __init__(self, agent: MeleeAgent, setups: Sequence[GameSetup]) -> None:
        count = len(setups)
        self._agent_side = _Side(MeleePlayer(count, agent.macro_agent, agent.micros), 1)
        self.player = self._agent_side.player
        self._opponent_sides: dict[tuple[str, type], _Side] = {}
        self._build_order_controllers: dict[str, BuildOrderController] = {}
        self.setups = list(setups)
        self._seeds, self._latencies = np.zeros((2, count), np.int64)
        self._late_actions: list[tuple[np.ndarray, np.ndarray]] = []  # With the game loop of each.
        self.simulator = Simulator([self._create_duel(setup) for setup in setups], [0] * count)
        for env_index, setup in enumerate(setups):
            self._start_game(env_index, setup)

    def restart_game(self, env_index: int, setup: GameSetup) -> None:
        self.simulator.replace_map(env_index, self._create_duel(setup))
        self._late_actions = [
            (actions[is_kept], loops[is_kept])
            for actions, loops in self._late_actions
            if (is_kept := actions["env_index"] != env_index).any()
        ]
        self._start_game(env_index, setup)

    def observe(self, env_indices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return player 1's summaries and option mask. `env_indices` must ascend."""
        self._state = self.player.observe(SimulatorView(self.simulator, env_indices))
        self._summaries, option_mask = self.player.describe(self._state)
        return self._summaries, option_mask

    def step(self, decisions: Decisions) -> None:
        """Play the games of the last `observe` until the next decision."""
        simulator, env_indices = self.simulator, self._state.env_indices
        self.player.apply_decisions(self._summaries, decisions)
        sides = [(self._agent_side, env_indices)]
        sides += [
            (side, np.intersect1d(env_indices, list(side.controllers)).astype(int))
            for side in self._opponent_sides.values()
        ]
        for loop in range(0, DECISION_LOOPS, GAME_STEP):
            is_running = ~simulator.terminated
            for side, indices in sides:
                is_due = is_running & (side.player.army.is_engaged | (loop % STEP_LOOPS == 0))
                if len(indices := indices[is_due[indices]]):
                    self._step_side(side, indices, loop)
            simulator.advance(env_indices, GAME_STEP)
            self._apply_late_actions()

    def _step_side(self, side: _Side, env_indices: np.ndarray, loop: int) -> None:
        simulator, player, is_agent = self.simulator, side.player, side is self._agent_side
        if is_agent and loop == 0:
            state = self._state
        else:
            state = player.observe(SimulatorView(simulator, env_indices, side.player_id))
            if loop == 0:
                side.decide(state)
        actions = player.command_army(state)
        if is_agent and (is_late := self._latencies[actions["env_index"]] > 0).any():
            due_loops = (simulator.game_loops + self._latencies)[actions["env_index"]]
            self._late_actions.append((actions[is_late], due_loops[is_late]))
            actions = actions[~is_late]
        simulator.apply_actions(actions, side.player_id)
        if loop % STEP_LOOPS == 0:
            step_macro(
                player.macro,
                player.macro_agent.controller,
                simulator,
                env_indices,
                self._seeds,
                side.player_id,
            )

    def _apply_late_actions(self) -> None:
        pending, self._late_actions = self._late_actions, []
        for actions, due_loops in pending:
            is_due = (
                self.simulator.game_loops[actions["env_index"]] >= due_loops
            ) | self.simulator.terminated[actions["env_index"]]
            self.simulator.apply_actions(actions[is_due])
            if not is_due.all():
                self._late_actions.append((actions[~is_due], due_loops[~is_due]))

    def _create_duel(self, setup: GameSetup) -> Map:
        # `replace` makes it distinct, since the simulator shares one record among the games on a map.
        return replace(setup.game_map.create_duel(setup.seed, [self.player.race, setup.opponent.race]))

    def _start_game(self, env_index: int, setup: GameSetup) -> None:
        _, seed, opponent, perturbation = self.setups[env_index] = setup
        self._seeds[env_index], self._latencies[env_index] = seed, perturbation.latency_loops
        if perturbation.value_spread:
            _scale_unit_values(self.simulator.data[env_index], perturbation.value_spread, seed)
        self.simulator.reset(np.array([env_index]), [seed])
        for side in self._opponent_sides.values():
            side.controllers.pop(env_index, None)
        side = self._get_opponent_side(opponent)
        if isinstance(opponent, MeleeAgent):
            side.controllers[env_index] = opponent.controller
        else:
            side.controllers[env_index] = controller = self._build_order_controllers[opponent.race]
            controller.assign_build_order(
                env_index, opponent.sample_build_order(seed), perturbation.targeting_rule
            )
        for player_side in (self._agent_side, side):
            player_side.player.start_game(
                SimulatorView(self.simulator, np.array([env_index]), player_side.player_id), 0, seed
            )

    def _get_opponent_side(self, opponent: Opponent) -> _Side:
        key, count = (opponent.race, type(opponent)), len(self.setups)
        if key not in self._opponent_sides:
            if isinstance(opponent, MeleeAgent):
                player = MeleePlayer(count, opponent.macro_agent, opponent.micros)
            else:
                player, self._build_order_controllers[opponent.race] = create_opponent_player(
                    opponent.race, count
                )
            self._opponent_sides[key] = _Side(player, 2)
        return self._opponent_sides[key]


def _scale_unit_values(data: np.void, spread: float, seed: int) -> None:
    """Workers keep their speed, which would change the income."""
    rng, stats, weapons = np.random.default_rng(seed), data["unit_types"]["stats"], data["weapons"]
    has_harvest = data["unit_types"]["gather_ability"] != 0
    for values, is_kept in (
        (stats[:, records.MAX_HEALTH], False),
        (stats[:, records.SPEED], has_harvest),
        (weapons["damage"], False),
    ):
        values *= np.where(is_kept, 1, 1 + spread * rng.choice([-1, 1], len(values)))


def play_games(
    agent: MeleeAgent,
    setups: Sequence[GameSetup],
    on_decision: Callable[[MeleeGames, np.ndarray, Decisions], None] | None = None,
) -> Simulator:
    """Play every game to its end. `on_decision` also gets player 1's summaries."""
    games = MeleeGames(agent, setups)
    while len(env_indices := np.flatnonzero(~games.simulator.terminated)):
        summaries, option_mask = games.observe(env_indices)
        decisions = agent.controller.decide(summaries, option_mask)
        if on_decision:
            on_decision(games, summaries, decisions)
        games.step(decisions)
    return games.simulator
