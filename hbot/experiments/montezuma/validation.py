"""Keeping the weights of an Atari run that score highest on the validation seeds."""

import copy
import statistics

from hbot.agents.state_machine import StateMachineRunner
from hbot.experiments.montezuma.evaluation import play_game
from hbot.experiments.montezuma.networks import ActorCritic, QNetwork
from hbot.experiments.montezuma.settings import AgentSettings, PlaySettings, QSettings
from hbot.training.best_weights import BestWeightsTracker
from hbot.training.run_manager import Run

FIRST_VALIDATION_SEED = 2**40  # `--seed` is below 2**31, in training and in play.


def create_tracked_network[Network: (QNetwork, ActorCritic)](
    run: Run, best_network: Network, state_machine: StateMachineRunner | None, budget: int
) -> tuple[Network, BestWeightsTracker]:
    """Return a copy of `best_network` to train, and the tracker that copies its best weights back.

    Call it before the run's components are restored, while the copy still has the best weights.
    """
    settings: AgentSettings = run.settings.get()
    run.attach_network(best_network)
    network, validated_network = copy.deepcopy(best_network), copy.deepcopy(best_network).eval()
    play_settings = PlaySettings(
        settings.game, settings.eval_epsilon if isinstance(settings, QSettings) else 0
    )
    seeds = range(FIRST_VALIDATION_SEED, FIRST_VALIDATION_SEED + settings.num_eval_episodes)

    def evaluate() -> float:
        validated_network.load_state_dict(network.state_dict())
        return statistics.fmean(
            play_game(validated_network, settings, state_machine, play_settings, seed) for seed in seeds
        )

    def keep_weights(score: float, step_count: int | None) -> None:
        best_network.load_state_dict(validated_network.state_dict())
        run.manifest_metrics["validation_score"] = score
        if step_count is not None:
            run.manifest_metrics["best_steps"] = step_count

    # Those of `--weights`, or of a checkpoint from an hbot version without validation.
    has_unscored_weights = "validation_score" not in run.manifest_metrics and (
        run.is_resumed or run.request.weights
    )
    best_score = run.manifest_metrics.setdefault("validation_score")
    tracker = BestWeightsTracker(
        run.logger, run.agent, budget / settings.num_evals, evaluate, keep_weights, best_score
    )
    if run.step_count < budget:
        if best_score is not None:
            tracker.rescore()  # The game's settings or the state machine may have changed.
        elif has_unscored_weights:
            tracker.validate(run.step_count)
    return network, tracker
