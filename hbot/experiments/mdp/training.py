"""`hbot train StochasticMDP`."""

from collections.abc import Mapping

import numpy as np
import torch

from hbot import file_io
from hbot.envs.mdp import NAME, STATE_COUNT, TERMINAL_STATE, ChainEnv
from hbot.errors import HbotError
from hbot.experiments.mdp.agents import DEFAULTS, Learner, Networks
from hbot.replay import plots
from hbot.rl.dqn import linear_schedule
from hbot.training.command_args import ProgressCallback, TrainRequest
from hbot.training.metrics import VALIDATION
from hbot.training.run_manager import Resumable, Run, StageUpdate, StageUpdates
from hbot.training.run_settings import RunSettings

PERIOD_STEPS = 10_000  # Per validation, and per point of the plot.
PLOT_FILE_NAME = "visits.png"


class VisitCounter:
    """Has a row for each period of the run: the visits to each state, then the sum of the episode scores."""

    def __init__(self) -> None:
        self._periods = np.zeros((0, STATE_COUNT + 1))

    def add_visits(self, step_count: int, entered_states: np.ndarray, score_sum: float) -> None:
        if step_count >= len(self._periods) * PERIOD_STEPS:
            self._periods = np.vstack([self._periods, np.zeros(STATE_COUNT + 1)])
        self._periods[-1] += [*np.bincount(entered_states, minlength=STATE_COUNT), score_sum]

    def plot_visits(self, title: str) -> bytes:
        periods = self._periods[self._periods[:, TERMINAL_STATE] > 0]
        per_episode = periods / periods[:, TERMINAL_STATE, None]  # An episode ends at its only visit to s1.
        visits = {f"s{state + 1}": per_episode[:, state] for state in range(TERMINAL_STATE + 1, STATE_COUNT)}
        panels = {"visits per episode": visits, "mean score, while exploring": {"score": per_episode[:, -1]}}
        return plots.plot_curves(title, "steps", periods[:, :STATE_COUNT].sum(axis=1).cumsum(), panels)

    def state_dict(self) -> dict[str, torch.Tensor]:
        return {"periods": torch.from_numpy(self._periods)}

    def load_state_dict(self, state: Mapping[str, torch.Tensor]) -> None:
        self._periods = state["periods"].numpy()


def reject_fsm(fsm: str | None) -> None:
    if fsm is not None:
        raise HbotError(f"{NAME} learns its meta-controller and has no state machine; leave out --fsm")


def train(request: TrainRequest, on_progress: ProgressCallback) -> None:
    reject_fsm(request.fsm)
    run = Run(NAME, DEFAULTS, request, on_progress)
    run.settings = RunSettings(DEFAULTS[run.agent], request)
    settings, visit_counter = run.settings.get(), VisitCounter()
    budget = settings.total_timesteps
    run.require_single_worker()
    run.check_single_stage("total_timesteps", budget)
    run.attach_network(networks := Networks(settings))
    env, learner = ChainEnv(settings.num_envs, run.rng), Learner(networks, settings, run.rng)
    components: dict[str, Resumable] = {**learner.components, "tally": visit_counter}
    run.restore_components(components)

    def validate() -> StageUpdate:
        value = run.manifest_metrics["greedy_value"] = round(
            networks.tabulate_policy().compute_expected_score(), 4
        )
        run.logger.add_score(run.agent, VALIDATION, run.step_count, value)
        return StageUpdate(run.step_count, note=f"exact greedy value {value:.3f}")

    def iter_updates() -> StageUpdates:
        while run.step_count < budget:
            rate_multiplier = linear_schedule(1, 1 - settings.anneal_fraction, run.step_count, budget)
            for dqn in learner.components.values():
                dqn.learning_rate = dqn.settings.learning_rate * rate_multiplier
            epsilon = linear_schedule(1, settings.epsilon, run.step_count, settings.epsilon_steps)
            result = learner.step(env, epsilon)
            visit_counter.add_visits(run.step_count, env.entered_states, sum(result.episode_scores))
            run.step_count += settings.num_envs
            if run.step_count % PERIOD_STEPS < settings.num_envs and run.step_count < budget:
                yield validate()
        yield validate()

    run.train_stage(run.agent, budget, iter_updates(), components)
    file_io.write_atomically(
        run.directory / PLOT_FILE_NAME, visit_counter.plot_visits(f"{NAME}, {run.agent}")
    )
