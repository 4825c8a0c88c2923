"""Training a series of actor-critic stages. The run's directory always has each network's best weights."""

import dataclasses
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from typing import Any, NamedTuple

import torch
from torch.nn.utils import parameters_to_vector

from hbot.migrations import LEARNER_PREFIX
from hbot.rl import ray_backend, weights
from hbot.rl.a3c import A3C, EnvFactory
from hbot.rl.a3c_settings import A3CSettings
from hbot.rl.device import CPU
from hbot.rl.policy import Policy
from hbot.rl.shared_adam import SharedAdam
from hbot.sim import precompile
from hbot.training import override_checks
from hbot.training.best_weights import BestWeightsTracker
from hbot.training.command_args import Progress
from hbot.training.override_checks import Reasons, StageStatus
from hbot.training.run_manager import DEFAULT_WORKER_COUNT, Run


class Stage(NamedTuple):
    title: str
    name: str  # Of the network in the manifest.
    network: Policy
    env_factory: EnvFactory
    settings: A3CSettings
    evaluate: Callable[[], float]
    num_evals: int
    metadata: dict[str, Any]  # For the manifest.
    warm_start: bool  # It starts from trained weights, which stay until a validation scores higher.
    setting_keys: tuple[str, ...]  # The top-level settings that it reads, the group of `settings` first.
    unused_settings: Reasons  # Exceptions to `setting_keys`.

    @property
    def learner_key(self) -> str:
        """The checkpoint has this key while the stage is started and unfinished."""
        return LEARNER_PREFIX + self.title


def prepare_stages(run: Run, stages: Sequence[Stage]) -> list[StageStatus]:
    """Reopen each finished stage whose budget was raised, and return every stage's status. Writes nothing."""
    if any(stage.network.supports_cuda for stage in stages):
        run.select_device()
    run.check_device()
    finished_titles = set(run.state.get("finished", ()))
    changing_networks, statuses = set(), []
    for stage in stages:
        budget = stage.settings.total_timesteps
        if stage.name in changing_networks:  # It fine-tunes a network that an earlier stage will change.
            _discard_progress(run, stage)
        step_count = _get_step_count(run, stage)
        if step_count is None or step_count < budget:
            finished_titles.discard(stage.title)
            changing_networks |= {stage.name} if budget else set()
        budget_key = f"{stage.setting_keys[0]}.total_timesteps"
        statuses.append(
            StageStatus(
                stage.title, step_count, budget, budget_key, stage.setting_keys, stage.unused_settings
            )
        )
    run.state["finished"] = [stage.title for stage in stages if stage.title in finished_titles]
    return statuses


def check_stored_state(run: Run, stages: Sequence[Stage]) -> None:
    """Raise if stored weights or optimizer states do not fit the stages' networks. Writes nothing."""
    for stage in stages:
        if run.logger.get_validations(stage.title):
            _load_best_weights(run, stage)
        if state := run.state.get(stage.learner_key):
            vector = parameters_to_vector(stage.network.parameters()).detach()
            SharedAdam(vector, vector, state)


def train_checked_stages(run: Run, stages: Sequence[Stage], warm_up: Callable[[], object]) -> None:
    """Check the settings and the stored state, then train. `warm_up` compiles what the workers will run."""
    with run.wrap_restore_errors():
        statuses = prepare_stages(run, stages)
        override_checks.check_overrides(run.settings, statuses, run.is_resumed)
        check_stored_state(run, stages)
    precompile.warm_up_cache()
    warm_up()
    address = run.request.ray
    with ray_backend.connect_ray(address) if address else nullcontext(DEFAULT_WORKER_COUNT) as core_count:
        train_stages(run, stages, run.request.workers or core_count)


def train_stages(run: Run, stages: Sequence[Stage], worker_count: int) -> None:
    """Leave the best weights in each stage's network."""
    run.save()
    has_trained = False
    for stage in stages:
        budget = stage.settings.total_timesteps
        if stage.title not in run.state["finished"]:
            run.on_progress(Progress(stage.title, 0, budget, "starting"))
            _train_stage(run, stage, worker_count)
            has_trained = True
        else:
            _load_best_weights(run, stage)
            tracker = _create_tracker(run, stage)
            if has_trained and "options" in stage.metadata and tracker.best_score is not None:
                tracker.rescore()  # It is a controller, and its options have changed.
            best_score = weights.Weights(run.directory).get_metadata(stage.name)["validation_score"]
            run.on_progress(Progress(stage.title, budget, budget, f"best {best_score}"))


def _train_stage(run: Run, stage: Stage, worker_count: int) -> None:
    tracker, step_count = _create_tracker(run, stage), _get_step_count(run, stage) or 0
    state = run.state.get(stage.learner_key)
    if tracker.last_validation:
        _load_best_weights(run, stage)
        if tracker.best_score is None:  # A later stage replaced this one's weights.
            tracker.validate(step_count)
        else:
            tracker.rescore()
        # A finished stage has no optimizer state, and continues from its best weights.
        state = state or {
            "weights": parameters_to_vector(stage.network.parameters()).detach(),
            "counts": torch.tensor([0, step_count]),
        }
    elif stage.warm_start:
        tracker.validate(0)
    with run.wrap_restore_errors():
        learner = A3C(
            stage.network,
            stage.env_factory,
            stage.settings,
            seed=run.seed,
            workers=worker_count,
            state=state,
            on_ray=run.request.ray is not None,
            snapshot_interval=tracker.interval,
            device=run.device if stage.network.supports_cuda else CPU,
        )
    budget, updates = stage.settings.total_timesteps, run.iter_a3c_updates(learner)
    run.train_stage(stage.title, budget, updates, {stage.learner_key: learner}, tracker)
    del run.state[stage.learner_key]
    run.state["finished"].append(stage.title)
    run.save()
    _load_best_weights(run, stage)


def _create_tracker(run: Run, stage: Stage) -> BestWeightsTracker:
    def read_metadata() -> dict[str, Any]:
        if not (run.directory / weights.MANIFEST).exists():
            return {}
        return weights.Weights(run.directory).manifest["networks"].get(stage.name, {})

    def keep_weights(score: float, step_count: int | None) -> None:
        metadata = read_metadata()
        if step_count is not None:
            metadata = {
                "command": run.command,
                "stage": stage.title,
                "after": metadata.get("after" if metadata.get("stage") == stage.title else "command"),
                "decisions": step_count,
                "seconds": run.logger.get_elapsed_seconds(),
                "settings": dataclasses.asdict(stage.settings),
            }
        metadata |= {"validation_score": score} | stage.metadata
        weights.save_weights(run.directory, stage.name, stage.network, metadata)

    stored_metadata = read_metadata()
    best_score = stored_metadata["validation_score"] if stored_metadata.get("stage") == stage.title else None
    interval = stage.settings.total_timesteps / stage.num_evals
    return BestWeightsTracker(run.logger, stage.title, interval, stage.evaluate, keep_weights, best_score)


def _get_step_count(run: Run, stage: Stage) -> int | None:
    """Return None if the stage has not started."""
    if state := run.state.get(stage.learner_key):
        return int(state["counts"][1])
    return max((record.decisions for record in run.logger.get_validations(stage.title)), default=None)


def _discard_progress(run: Run, stage: Stage) -> None:
    run.state.pop(stage.learner_key, None)
    run.logger.records = [
        record._replace(stage=f"{stage.title} (superseded)") if record.stage == stage.title else record
        for record in run.logger.records
    ]


def _load_best_weights(run: Run, stage: Stage) -> None:
    weights.Weights(run.directory).load(stage.name, stage.network)
