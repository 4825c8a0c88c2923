"""One training run of any agent: its flags, settings, checkpoint, metrics and manifest."""

import dataclasses
import math
import os
from collections.abc import Collection, Generator, Mapping
from contextlib import AbstractContextManager, closing
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numpy as np
import torch
from torch import nn

from hbot.errors import HbotError, match_choice
from hbot.rl import weights
from hbot.rl.a3c import A3C
from hbot.rl.device import CPU, resolve_device
from hbot.training import checkpoint, override_checks, resumed_flags
from hbot.training.best_weights import BestWeightsTracker
from hbot.training.command_args import Progress, ProgressCallback, TrainRequest
from hbot.training.metrics import MetricsLogger
from hbot.training.override_checks import StageStatus
from hbot.training.run_settings import RunSettings, save_settings
from hbot.training.trained_agent import find_agent_name

DEFAULT_WORKER_COUNT = min(os.cpu_count() or 1, 2)


class Saveable(Protocol):
    def state_dict(self) -> Mapping[str, Any]: ...


class Resumable(Saveable, Protocol):
    def load_state_dict(self, state: Any) -> None: ...


class StageUpdate(NamedTuple):
    step_count: int
    score: float = math.nan  # The mean of recent training episodes, if any.
    note: str = ""  # For the progress display, instead of the scores.


StageUpdates = Generator[StageUpdate, None, None]


class Run:
    """A resumed run keeps its flags and its settings, though `--config` and `--set` still apply.

    Nothing is written before `save` or `train_stage`, so a rejected request leaves the directory unchanged.
    """

    settings: RunSettings[Any]  # The caller sets it, since the defaults depend on `agent`.

    def __init__(
        self, task: str, agents: Collection[str], request: TrainRequest, on_progress: ProgressCallback
    ) -> None:
        """The first of `agents` is the default."""
        self.task, self.directory, self.on_progress = task, request.output_directory, on_progress
        self.is_resumed = request.resume
        self.state: dict[str, Any] = (
            checkpoint.load(self.directory, task) if request.resume else {"record": {}}
        )
        with self.wrap_restore_errors():
            record: dict[str, Any] = self.state["record"]
            self.agent = match_choice(
                request.agent or record.get("agent", next(iter(agents))), agents, "agent"
            )
            if self.is_resumed and self.agent != record["agent"]:
                raise HbotError(
                    f"{self.directory} holds a run of {record['agent']}; resume it without --agent"
                )
            self.request = dataclasses.replace(resumed_flags.restore_flags(request, record), agent=self.agent)
            self._previous_fsm: str | None = record.get("fsm")
            record["resumed"] = [*record.get("resumed", ()), *[request.command] * self.is_resumed]
            record |= resumed_flags.serialize_flags(self.request) | {"agent": self.agent}
            self.command: str = record.setdefault("command", request.command)
            self.seed: int = record["seed"]
            self.step_count = int(record.get("steps", 0))
            self.manifest_metrics = dict(record.get("figures", {}))
            self._cpu_seconds_offset = float(record.get("cpu_seconds", 0)) - _get_cpu_seconds()
            self.logger = MetricsLogger(self.directory, self.state.get("points", ()))
        self._network: nn.Module | None = None
        self.device = CPU
        self.rng = np.random.default_rng([self.seed, self.step_count])
        torch.default_generator.manual_seed(self.seed)
        torch.set_num_threads(1)  # Batches this small gain nothing from more.

    def wrap_restore_errors(self) -> AbstractContextManager[None]:
        return checkpoint.wrap_restore_errors(self.directory)

    def select_device(self) -> torch.device:
        """Set and return `device`. A trainer whose network runs on a GPU calls it before any `save`."""
        if self.request.ray and self.request.device == "cuda":
            raise HbotError("--device cuda does not apply with --ray, whose workers use the CPU; remove one")
        self.device = CPU if self.request.ray else resolve_device(self.request.device)
        return self.device

    def check_device(self) -> None:
        """Reject `--device cuda` unless the trainer has called `select_device`."""
        if self.request.device == "cuda" and self.device == CPU:
            raise HbotError(
                f"--device cuda does not apply: the networks that this run of {self.agent} trains on "
                f"{self.task} run only on the CPU; use --device cpu or auto"
            )

    def require_single_worker(self) -> None:
        if self.request.workers not in (None, 1):
            raise HbotError(
                f"--workers {self.request.workers} does not apply: {self.agent} trains in one process; "
                "leave it out"
            )

    def check_single_stage(self, budget_key: str, budget: int) -> None:
        """Check the user's changes to a run of one stage, which reads every setting."""
        unused_settings = {}
        versions = self.settings.get_previous(), self.settings.get()
        if all(0 < getattr(version, "epsilon_steps", 0) <= self.step_count for version in versions):
            unused_settings["epsilon_steps"] = f"the schedule ended before step {self.step_count:,}"
        step_count = self.step_count if self.is_resumed else None
        stage = StageStatus(self.agent, step_count, budget, budget_key, None, unused_settings)
        fsm_names = (self.request.fsm, self.request.fsm and Path(self.request.fsm).name)
        if (reason := stage.describe_spent_budget()) and self._previous_fsm not in fsm_names:
            raise HbotError(f"--fsm cannot take effect: {reason}")
        override_checks.check_overrides(self.settings, [stage], self.is_resumed)

    def attach_network(self, network: nn.Module) -> None:
        """Load the agent's only network from the checkpoint or `--weights`, and write it at each `save`."""
        self._network = network
        if self.is_resumed:
            with self.wrap_restore_errors():
                network.load_state_dict(self.state["network"])
        elif self.request.weights is not None:
            initial_weights = weights.Weights(self.request.weights)
            initial_weights.load(find_agent_name(initial_weights, self.task), network)

    def restore_components(self, components: Mapping[str, Resumable]) -> None:
        with self.wrap_restore_errors():
            for name in self.state.keys() & components.keys():
                components[name].load_state_dict(self.state[name])

    def train_stage(
        self,
        title: str,
        budget: int,
        updates: StageUpdates,
        components: Mapping[str, Saveable],
        tracker: BestWeightsTracker | None = None,
    ) -> None:
        """Exhaust `updates`, which trains as it is iterated, while validating, logging and saving."""
        self.check_device()
        note = ""
        with (
            closing(self.logger),
            checkpoint.save_periodically(lambda: self.save(components)) as save_if_due,
            closing(updates),  # The workers end before the last save, which counts their CPU time.
        ):
            for step_count, score, note in updates:
                if tracker:
                    tracker.validate_if_due(step_count, is_final=step_count >= budget)
                self.logger.sample_training_score(title, step_count, score)
                note = note or _format_scores(score, tracker)
                self.on_progress(Progress(title, min(step_count, budget - 1), budget, note))
                save_if_due()
        self.on_progress(Progress(title, budget, budget, f"best {tracker.best_score}" if tracker else note))

    def save(self, components: Mapping[str, Saveable] | None = None) -> None:
        """A component that is not given keeps its last saved state, since its budget may be raised later."""
        self.check_device()
        self.state |= {name: component.state_dict() for name, component in (components or {}).items()}
        self.state["points"] = [list(row) for row in self.logger.records]
        record, table = self.state["record"], self.settings.to_table()
        cpu_seconds = round(self._cpu_seconds_offset + _get_cpu_seconds())
        record |= {"steps": self.step_count, "cpu_seconds": cpu_seconds, "figures": self.manifest_metrics}
        if self._network is not None:
            self.state["network"] = self._network.state_dict()
        # First, because no checkpoint resumes without the settings.
        save_settings(self.directory, self.task, table, self.request.race)
        checkpoint.save(self.directory, self.task, self.state)
        if self._network is not None:
            keys = ("agent", "command", "resumed", "seed", "steps", "cpu_seconds", "figures")
            metadata = {"task": self.task, **{key: record[key] for key in keys}, "settings": table}
            weights.save_weights(self.directory, self.agent, self._network, metadata)
        self.logger.save()

    def iter_a3c_updates(self, learner: A3C) -> StageUpdates:
        with learner:
            for self.step_count, score in learner.iter_progress():
                yield StageUpdate(self.step_count, score)


def _format_scores(training_score: float, tracker: BestWeightsTracker | None) -> str:
    scores = [] if math.isnan(training_score) else [f"training {training_score:.1f}"]
    if tracker and tracker.last_validation:
        scores.append(f"validation {tracker.last_validation.score:.1f}")
    return ", ".join(scores)


def _get_cpu_seconds() -> float:
    """Of this process, and of its workers once they have ended."""
    return sum(os.times()[:4])
