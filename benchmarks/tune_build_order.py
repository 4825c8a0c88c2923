"""Searches the scripted build order by cross-entropy over the learned options, one candidate per game.

The finalists are then scored with the scripted options. Its seeds are never reported elsewhere.
"""

import dataclasses
import statistics

import numpy as np

import hbot
from benchmarks.common import BUILD_MARINES, create_scripted_agent, load_learned_options
from hbot.agents.scripted_controllers import BuildOrder
from hbot.envs.option_vector_env import play_episodes, sample_training_seeds

ROUNDS, CANDIDATES, ELITE, FINALISTS = 6, 192, 24, 2
FINAL_SEEDS = range(3 << 30, (3 << 30) + 6)


def main() -> None:
    names, rng, options = (
        [field.name for field in dataclasses.fields(BuildOrder)],
        np.random.default_rng(0),
        load_learned_options(),
    )
    mean_plan = np.array(dataclasses.astuple(BuildOrder()))
    deviation, history = 0.25 * mean_plan, []
    for _ in range(ROUNDS):
        plans = mean_plan + deviation * rng.normal(size=(CANDIDATES, len(names)))
        scores = play_episodes(
            [BUILD_MARINES],
            sample_training_seeds(CANDIDATES, rng),
            create_scripted_agent(BuildOrder(*plans.T)),
            options,
        )
        elite = plans[np.argsort(-scores)[:ELITE]]
        mean_plan, deviation = elite.mean(0), elite.std(0) + 0.02 * abs(mean_plan)
        history.append(mean_plan)
        print(f"mean {scores.mean():.1f}, best {scores.max()}", flush=True)
    for finalist in [dataclasses.astuple(BuildOrder()), *history[-FINALISTS:]]:
        plan = {name: float(f"{value:.3g}") for name, value in zip(names, finalist, strict=True)}
        bot = hbot.HBot(agent="scripted", settings={f"plan.{name}": value for name, value in plan.items()})
        mean = statistics.fmean(hbot.play(bot, seed=seed, backend="sim").score for seed in FINAL_SEEDS)
        print(f"{mean:.1f} with scripted options: {plan}", flush=True)


if __name__ == "__main__":
    main()
