"""Generated fights between two armies on flat ground, on which the army options' micro trains."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np

from hbot.envs.option_vector_env import sample_training_seeds
from hbot.game import maps
from hbot.game.observation import GAME_STEP
from hbot.melee import unit_properties as properties
from hbot.melee.flat_tables import average_by_row, get_columns, pad_by_row, sum_by_row
from hbot.melee.micro.abilities import ABILITY_KIND, SPECIAL_ABILITY, UNDEPLOY, AbilityCooldowns
from hbot.melee.micro.engagement import Engagement, Micro
from hbot.melee.micro.features import encode_engagement
from hbot.melee.micro.scripted import AttackMove, ScriptedMicro
from hbot.melee.orders import ATTACK, Orders
from hbot.melee.unit_properties import TABLES, get_positions, get_vitality
from hbot.rl.actor_critic import TEACHER_KEY
from hbot.rl.vector_env import ArrayDict, StepResult
from hbot.sim.kernels.debug import create_unit
from hbot.sim.simulator import Simulator
from hbot.sim.simulator_view import SimulatorView
from hbot.sim.state import RESEARCHED

MAP_SIZE, START_DISTANCE, MAX_FIGHT_LOOPS = 64, 18, 1200
ARMY_COST_RANGE = (500, 2500)
MIRROR_PROBABILITY, UPGRADE_PROBABILITY = 0.4, 0.6
# An army has one or two of its race's main types, and perhaps one supporting type.
MAIN_TYPES = {
    "Terran": ("Marine", "Marine", "Marauder", "Hellion", "Cyclone"),
    "Zerg": ("Zergling", "Roach", "Roach", "Hydralisk"),
    "Protoss": ("Zealot", "Stalker", "Stalker", "Adept"),
}
SUPPORT_TYPES = {
    "Terran": (
        "SiegeTank",
        "SiegeTank",
        "Medivac",
        "Medivac",
        "VikingFighter",
        "Thor",
        "Battlecruiser",
        "Banshee",
    ),
    "Zerg": ("Baneling", "Ravager", "Mutalisk", "Queen", "Ultralisk"),
    "Protoss": ("Immortal", "Colossus", "VoidRay", "Archon", "Sentry", "HighTemplar"),
}
UPGRADES = (
    *("Stimpack", "ShieldWall", "PunisherGrenades", "BattlecruiserEnableSpecializations"),
    *("zerglingmovementspeed", "GlialReconstitution", "Charge", "BlinkTech", "PsiStormTech"),
)


def sample_army(race: str, cost: float, rng: np.random.Generator) -> np.ndarray:
    """Return the dense type of each unit."""
    names = [*rng.choice(MAIN_TYPES[race], 2), *rng.choice(SUPPORT_TYPES[race], rng.integers(2))]
    types = np.array([TABLES.unit_type_by_name[name] for name in names])
    shares = rng.dirichlet(np.full(len(types), 4))
    return types.repeat(np.rint(shares * cost / properties.COST[types]).clip(1, 24).astype(int))


@cache
def _build_arena() -> maps.Map:
    document = {
        "version": 2,
        "max_game_loops": MAX_FIGHT_LOOPS,
        "size": [MAP_SIZE, MAP_SIZE],
        "victory": "units",
        "units": [{"type": "MineralField", "positions": [2, 1.5]}],  # A map needs one table.
    }
    return maps.build_map(document, Path("Fight.toml"))


class FightSide:
    """One player's armies, which attack-move toward the enemy wherever the micro does not intervene."""

    def __init__(self, simulator: Simulator, player: int) -> None:
        self._simulator, self._player = simulator, player
        self.cooldowns = AbilityCooldowns(len(simulator.states))

    def observe(self, env_indices: np.ndarray) -> Engagement:
        self.view = view = SimulatorView(self._simulator, env_indices, self._player)
        self.engagement = Engagement(view.players, view.units, view.enemies, self.cooldowns)
        return self.engagement

    def act(self, actions: np.ndarray) -> None:
        players, units, enemies = self.view.players, self.view.units, self.view.enemies
        centers = average_by_row(enemies["row"], get_positions(enemies), np.ones(len(enemies)), len(players))
        orders, types = Orders(units), units["unit_type"]
        is_mobile = properties.SPEED[types] > 0
        orders.assign(is_mobile, ATTACK, centers[units["row"][is_mobile]])
        is_stranded = ABILITY_KIND[types] == UNDEPLOY
        is_stranded[self.engagement.indices] = False
        orders.assign(is_stranded, SPECIAL_ABILITY["api_id"][types[is_stranded]])
        if len(actions):
            self.engagement.assign_orders(actions, orders)
        self._simulator.apply_actions(orders.to_actions(players["env_index"]), self._player)

    def play(self, env_indices: np.ndarray, micro: Micro) -> None:
        engagement = self.observe(env_indices)
        self.act(micro.select_actions(engagement) if len(engagement.rows) else engagement.rows)


class Fights:
    """A fight depends only on its seed. In a mirror fight, both players have the same army and formation."""

    def __init__(self, seeds: Sequence[int] | np.ndarray, mirror_probability: float) -> None:
        self.simulator = Simulator([_build_arena()] * len(seeds), seeds)
        self.sides = FightSide(self.simulator, 1), FightSide(self.simulator, 2)
        self._mirror_probability = mirror_probability
        self.races = [""] * len(seeds)  # Of player 1.
        self.reset(self.simulator.all_env_indices, seeds)

    def reset(self, env_indices: np.ndarray, seeds: Sequence[int] | np.ndarray) -> None:
        self.simulator.reset(env_indices, seeds)
        for env_index, seed in zip(env_indices.tolist(), seeds, strict=True):
            self._spawn_armies(env_index, np.random.default_rng(seed))
            for side in self.sides:
                side.cooldowns.reset(env_index)

    def get_results(self) -> tuple[np.ndarray, np.ndarray]:
        """Return whether each fight is over, and whether player 1 has won it: only it has an armed unit."""
        states = self.simulator.states
        slots = slice(states["slot_limit"].max())
        owners = states["units"]["owner"][:, slots] * properties.IS_ARMED[states["unit_types"][:, slots]]
        is_alive, is_enemy_alive = (owners == 1).any(1), (owners == 2).any(1)
        return self.simulator.terminated | ~(is_alive & is_enemy_alive), is_alive & ~is_enemy_alive

    def _spawn_armies(self, env_index: int, rng: np.random.Generator) -> None:
        game, cost = self.simulator.states[env_index : env_index + 1], rng.uniform(*ARMY_COST_RANGE)
        upgrades = [TABLES.upgrade_by_name[name] for name in UPGRADES if rng.random() < UPGRADE_PROBABILITY]
        game["players"]["upgrades"][0][1:, upgrades] = RESEARCHED
        races = rng.choice(list(MAIN_TYPES), 2).tolist()
        armies = [sample_army(race, cost, rng) for race in races]
        formations = [rng.normal(0, 0.4 * len(army) ** 0.5, (len(army), 2)) @ [1, 1j] for army in armies]
        if rng.random() < self._mirror_probability:
            armies[1], formations[1] = armies[0], formations[0]
        self.races[env_index], direction = races[0], np.exp(2j * np.pi * rng.random())
        for owner in rng.permutation([1, 2]).tolist():
            army, offsets, sign = armies[owner - 1], formations[owner - 1], 3 - 2 * owner
            positions = MAP_SIZE / 2 * (1 + 1j) + sign * direction * (START_DISTANCE / 2 + offsets)
            for unit_type, position in zip(army.tolist(), positions.tolist(), strict=True):
                create_unit(game, self.simulator.data, unit_type, owner, position.real, position.imag)


def play_fights(
    micro: Micro, opponent: Micro, seeds: np.ndarray, mirror_probability: float = 1
) -> tuple[np.ndarray, list[str]]:
    """Return whether `micro` won each fight, and its race. A timeout is no win."""
    fights = Fights(seeds, mirror_probability)
    while len(env_indices := np.flatnonzero(~fights.get_results()[0])):
        for side, side_micro in zip(fights.sides, (micro, opponent), strict=True):
            side.play(env_indices, side_micro)
        fights.simulator.advance(env_indices, GAME_STEP)
    return fights.get_results()[1], fights.races


class FightEnv:
    """Player 1's engaged units act. The opponent attack-moves, or in a third of the games is scripted.

    The reward is 1 for a win, plus the change in a potential: the difference of the armies' remaining value.
    The potential is not cleared at the end, so the margin of a result counts too.
    """

    def __init__(self, num_envs: int, rng: np.random.Generator, has_teacher: bool = False) -> None:
        """With `has_teacher`, observations include the scripted micro's actions."""
        self._teacher = ScriptedMicro() if has_teacher else None
        self._rng, self._fights = rng, Fights(sample_training_seeds(num_envs, rng), MIRROR_PROBABILITY)
        self._env_indices = self._fights.simulator.all_env_indices
        self._opponents: list[tuple[np.ndarray, Micro]] = [
            (self._env_indices[self._env_indices % 3 != 2], AttackMove()),
            (self._env_indices[2::3], ScriptedMicro()),
        ]
        self._fights.sides[0].observe(self._env_indices)
        self._values = self._compute_values()
        self._initial_values = self._values.mean(0)

    @property
    def engagement(self) -> Engagement:
        return self._fights.sides[0].engagement

    def observe(self) -> ArrayDict:
        rows, count = self.engagement.rows, len(self._env_indices)
        features = encode_engagement(self.engagement) | {"unit_mask": np.ones(len(rows), bool)}
        if self._teacher:
            features[TEACHER_KEY] = self._teacher.select_actions(self.engagement)
        own, enemy = self._values / self._initial_values
        progress = self._fights.simulator.game_loops / MAX_FIGHT_LOOPS
        summary = [own, enemy, np.log((own + 0.05) / (enemy + 0.05)), progress, self._env_indices % 3 == 2]
        padded = {name: pad_by_row(rows, array, count, 0) for name, array in features.items()}
        return padded | {"summary": np.stack(summary, 1, dtype=np.float32)}

    def step(self, actions: np.ndarray) -> StepResult:
        simulator, (side, enemy_side) = self._fights.simulator, self._fights.sides
        side.act(actions[self.engagement.rows, get_columns(self.engagement.rows)])
        for env_indices, micro in self._opponents:
            enemy_side.play(env_indices, micro)
        simulator.advance(self._env_indices, GAME_STEP)
        done, has_won = self._fights.get_results()
        side.view = SimulatorView(simulator, self._env_indices)
        own_change, enemy_change = (self._compute_values() - self._values) / self._initial_values
        self._fights.reset(np.flatnonzero(done), sample_training_seeds(done.sum(), self._rng))
        side.observe(self._env_indices)
        self._values = self._compute_values()
        self._initial_values[done] = self._values.mean(0)[done]
        rewards = own_change - enemy_change + has_won * done
        return StepResult(rewards[None], np.ones(len(done), int), done, (100.0 * has_won[done]).tolist())

    def _compute_values(self) -> np.ndarray:
        """Return [2, B]. A unit keeps a third of its cost until it dies."""
        view, values = self._fights.sides[0].view, []
        for units in (view.units, view.enemies):
            fractions = get_vitality(units) / properties.MAX_VITALITY[units["unit_type"]]
            costs = properties.COST[units["unit_type"]] * (1 + 2 * fractions) / 3
            values.append(sum_by_row(units["row"], costs, len(view.players)))
        return np.array(values)
