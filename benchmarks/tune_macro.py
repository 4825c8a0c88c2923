"""Tune the scripted macro controller by an evolution strategy: `python -m benchmarks.tune_macro RACE`.

Each random goal is played twice, with opposite perturbations of every threshold.
"""

import argparse
import dataclasses

import numpy as np

from hbot.envs.macro_games import MacroGames
from hbot.game import maps
from hbot.macro.agents import SCRIPTED, load_macro_agent
from hbot.macro.goal_sampling import sample_goal
from hbot.macro.scripted import THRESHOLDS, ScriptedController, Thresholds
from hbot.replay.format import LADDER_LOOPS_PER_SECOND

MAX_LOOPS, TERRAIN_COUNT = 18_000, 4
SCALES = Thresholds(
    supply_shortfall=0.3,
    worker_shortfall=0.4,
    expansion_shortfall=0.2,
    expansion_gas_pressure=0.15,
    gas_shortfall=0.25,
    gas_factor=0.2,
    gas_deferral=0.4,
    urgent_gas_factor=0.4,
    gas_balance=0.5,
    producer_shortfall=0.4,
    producer_gas_penalty=0.4,
    townhall_shortfall=0.6,
    critical_slack=0.4,
    urgent_slack=0.5,
    urgent_load=0.25,
    booster_workers=2,
    booster_time=0.7,
    investment_time=0.4,
    idle_minerals=120,
)


class PerGameController(ScriptedController):
    def __init__(self, race, values):
        super().__init__(race)
        self._values = values

    def select_options(self, obs, rng=None):
        self.thresholds = Thresholds(*self._values[obs.census.env_indices].T[..., None])
        return super().select_options(obs)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("race", choices=THRESHOLDS)
    parser.add_argument("--iterations", type=int, default=6)
    parser.add_argument("--goals", type=int, default=64, help="for each iteration")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    rng, game_map = np.random.default_rng(args.seed), maps.load_map("Macro")
    mean, scales = (np.array(dataclasses.astuple(value)) for value in (THRESHOLDS[args.race], SCALES))
    terrains = [game_map.create_solo(args.race, seed) for seed in range(TERRAIN_COUNT)]
    seeds = list(range(args.goals)) * 2
    for iteration in range(args.iterations):
        goals = [sample_goal(args.race, rng) for _ in range(args.goals)] * 2
        noise = rng.choice([-1.0, 1.0], (args.goals, len(mean)))
        agent = load_macro_agent(args.race, SCRIPTED)
        games = MacroGames(agent, [terrains[seed % TERRAIN_COUNT] for seed in seeds], seeds, goals)
        controller = PerGameController(args.race, mean + scales * np.concatenate([noise, -noise]))
        loops = np.minimum(games.play_to_goals(controller, MAX_LOOPS), MAX_LOOPS).reshape(2, -1)
        gradient = np.linalg.lstsq(noise, np.log(loops[0] / loops[1]).clip(-0.15, 0.15))[0]
        mean -= scales * (gradient / (0.015 + 0.004 * iteration)).clip(-1, 1)
        print(
            f"{loops.mean() / LADDER_LOOPS_PER_SECOND:.0f} s", Thresholds(*mean.round(2).tolist()), flush=True
        )


if __name__ == "__main__":
    main()
