"""`hbot.train`: training on a StarCraft map or an experiment, for Python callers and the command line."""

import os
import random
import re
import shlex
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import torch

from hbot import plugins
from hbot.config import MAX_SEED, check_integer
from hbot.errors import HbotError, match_choice
from hbot.experiments.registry import find_experiment
from hbot.file_io import flatten_table
from hbot.game.duel import match_race
from hbot.rl.device import DEVICE_NAMES
from hbot.rl.workers import MEMORY_ERRORS, describe_memory_error
from hbot.training.command_args import ProgressCallback, TrainRequest
from hbot.training.progress_display import display_progress
from hbot.training.run_directory import claim_run_directory

if TYPE_CHECKING:
    from hbot.agents.model_loading import EncoderSource, PolicySource
    from hbot.bot.option import OptionSource

MAX_WORKER_COUNT = 4096


class RunDirectory(Path):
    """A run's directory. As `weights=`, it also supplies the policy and encoder that `train` was given."""

    policy: "PolicySource | None" = None
    encoder: "EncoderSource | None" = None

    def with_segments(self, *segments: str | os.PathLike[str]) -> Path:  # type: ignore[override]
        return Path(*segments)


def train(
    game_map: str | Path,
    *,
    output_directory: str | Path | None = None,
    agent: str | None = None,
    race: str | None = None,
    weights: str | Path | None = None,
    options: Mapping[str, "OptionSource"] | None = None,
    fsm: str | Path | None = None,
    policy: "PolicySource | None" = None,
    encoder: "EncoderSource | None" = None,
    only: str | None = None,
    config: str | Path | None = None,
    settings: Mapping[str, object] | None = None,
    seed: int | None = None,
    workers: int | None = None,
    resume: bool = False,
    backend: str | None = None,
    ray: str | None = None,
    device: str | None = None,
    on_progress: ProgressCallback | None = None,
) -> RunDirectory:
    """Train an agent, and return the run's directory. The keywords are the flags of `hbot train`.

    `settings` has dotted keys or nested dicts. `on_progress` replaces the display on standard error.
    """
    if fsm is not None and not isinstance(fsm, str | Path):
        raise HbotError(f"fsm must be FILE[:CLASS] for training, not {type(fsm).__name__}")
    # Paths become absolute before any user code runs, since it may change the working directory.
    request = TrainRequest(
        output_directory=Path(),
        command="",
        agent=agent,
        race=None if race is None else match_race(race),
        weights=None if weights is None else Path(weights).expanduser().resolve(),
        fsm=None if fsm is None else plugins.resolve_spec(str(fsm)),
        config=None if config is None else str(config),
        overrides=_format_overrides(settings or {}),
        seed=None if seed is None else check_integer("seed", seed, 0, MAX_SEED),
        workers=None if workers is None else check_integer("workers", workers, 1, MAX_WORKER_COUNT),
        resume=resume,
        only=only,
        option_overrides={name: plugins.resolve_source(source) for name, source in (options or {}).items()},
        backend=None if backend is None else match_choice(backend, ("sim", "sc2"), "backend"),
        ray=ray,
        device=None if device is None else match_choice(str(device), DEVICE_NAMES, "device"),
        policy=plugins.resolve_source(getattr(weights, "policy", None) if policy is None else policy),
        encoder=plugins.resolve_source(getattr(weights, "encoder", None) if encoder is None else encoder),
    )
    task, train_task = _find_task(str(game_map), request)
    requested_path = None if output_directory is None else Path(output_directory)
    with (
        claim_run_directory(requested_path, Path("runs", task), resume) as directory,
        _preserve_global_state(),
        nullcontext(on_progress) if on_progress else display_progress() as progress_callback,
    ):
        request = replace(request, output_directory=directory, command=_format_command(game_map, request))
        try:
            train_task(request, progress_callback)
        except MEMORY_ERRORS as error:
            raise describe_memory_error(error) from None
    run_directory = RunDirectory(directory)
    run_directory.policy, run_directory.encoder = request.policy, request.encoder
    return run_directory


def _find_task(
    name: str, request: TrainRequest
) -> tuple[str, Callable[[TrainRequest, ProgressCallback], None]]:
    starcraft_flags = {
        "--option": request.option_overrides,
        "--only": request.only,
        "--race": request.race,
        f"--backend {request.backend}": request.backend,
        "--ray": request.ray,
        "--policy": request.policy is not None,
        "--encoder": request.encoder is not None,
    }
    if experiment := find_experiment(name, starcraft_flags):
        return experiment.NAME, experiment.train
    # The experiments need neither python-sc2 nor the simulator, which take seconds to import.
    from hbot.game import maps
    from hbot.training import macro_training, melee_training, scenario_training, starcraft_training

    game_map = maps.load_map(name)
    if game_map.is_macro:
        train_map = macro_training.train
    elif game_map.is_melee:
        train_map = melee_training.train
    elif request.race:
        raise HbotError(f"--race does not apply to {game_map.name}, whose units are fixed; leave it out")
    else:
        train_map = scenario_training.train if game_map.is_scenario else starcraft_training.train
    return game_map.name, partial(train_map, replace(game_map, path=game_map.path.absolute()))


def _format_overrides(settings: Mapping[str, object]) -> tuple[str, ...]:
    if not isinstance(settings, Mapping):
        raise HbotError(f"settings must be a dict, not {type(settings).__name__}")
    values = list(flatten_table({str(key): value for key, value in settings.items()}))
    for key, value in values:
        if not isinstance(value, str | Path | int | float | np.generic):
            raise HbotError(f"setting {key} takes a number, a bool or a string, not {value!r:.60}")
    return tuple(f"{key}={value}" for key, value in values)


def _format_command(game_map: str | Path, request: TrainRequest) -> str:
    """Return the command that repeats the run. It omits directories, because a manifest gets shared."""
    flags = [
        ("--agent", request.agent),
        ("--race", request.race),
        *(
            ("--option", f"{name}={_format_source(source)}")
            for name, source in request.option_overrides.items()
        ),
        ("--fsm", request.fsm),
        ("--policy", _format_source(request.policy)),
        ("--encoder", _format_source(request.encoder)),
        ("--only", request.only),
        ("--weights", request.weights),
        ("--seed", request.seed if request.resume else request.seed or 0),
        ("--workers", request.workers),
        ("--device", request.device),
        ("--config", request.config),
        *(("--set", override) for override in request.overrides),
        ("--backend", request.backend),
    ]
    args = ["hbot", "train", Path(game_map).name]
    for flag, value in flags:
        if value is not None:
            args += [flag, re.sub(r"[^=]*[/\\]", "", str(value))]
    return shlex.join(args)


def _format_source(source: object) -> str | None:
    """Return `FILE[:CLASS]` for a path, a class or an instance."""
    if source is None or isinstance(source, str | Path):
        return None if source is None else str(source)
    user_class = source if isinstance(source, type) else type(source)
    path = getattr(sys.modules.get(user_class.__module__), "__file__", None) or user_class.__module__
    return f"{path}:{user_class.__name__}"


@contextmanager
def _preserve_global_state() -> Iterator[None]:
    """Training seeds the global generators, and sets torch's thread count."""
    thread_count = torch.get_num_threads()
    python_state = random.getstate()
    numpy_state = np.random.get_state()
    try:
        with torch.random.fork_rng(devices=[]), torch.enable_grad():
            yield
    finally:
        torch.set_num_threads(thread_count)
        random.setstate(python_state)
        np.random.set_state(numpy_state)
