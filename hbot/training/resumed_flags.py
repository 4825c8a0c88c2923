"""The flags that a run records in its checkpoint, and keeps when it is resumed."""

import dataclasses
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from hbot import plugins
from hbot.errors import HbotError
from hbot.training.command_args import DEFAULT_RACE, TrainRequest

_DEFAULTS: dict[str, Any] = {
    "seed": 0,
    "only": None,
    "option_overrides": {},
    "backend": "sim",
    "weights": None,
    "race": None,
}
_PYTHON_OBJECT = "<Python object>"  # Recorded for an option that has no `FILE[:CLASS]`.


def serialize_flags(request: TrainRequest) -> dict[str, Any]:
    """Paths are absolute, so that a run can be resumed from any working directory."""
    return {
        "seed": request.seed,
        "only": request.only,
        "option_overrides": {
            name: plugins.resolve_spec(str(source)) if isinstance(source, str | Path) else _PYTHON_OBJECT
            for name, source in request.option_overrides.items()
        },
        "backend": request.backend,
        "weights": str(request.weights.resolve()) if request.weights else None,
        "fsm": request.fsm,
        "race": request.race,
    }


def restore_flags(request: TrainRequest, record: Mapping[str, Any]) -> TrainRequest:
    """Return `request` with the flags of a checkpoint's `record`, or with the defaults if that is empty."""
    requested = {name: value for name, value in serialize_flags(request).items() if value not in (None, {})}
    if not record:
        flags = _DEFAULTS | requested
        return dataclasses.replace(request, seed=flags["seed"], backend=flags["backend"])
    flags = {name: record.get(name, default) for name, default in _DEFAULTS.items()}
    for name in (name for name in flags if name in requested):
        if not _is_same_value(name, requested[name], flags[name]):
            flag = "--option" if name == "option_overrides" else f"--{name}"
            original = f"no {flag}" if flags[name] in (None, {}) else f"{flag} {flags[name]}"
            raise HbotError(
                f"{flag} cannot change on --resume: the run started with {original}; leave it out"
            )
    fsm = request.fsm or record.get("fsm")
    if fsm and not request.fsm and not Path(fsm).is_absolute():  # Version 1 stored only the base name.
        raise HbotError(f"{request.output_directory} holds a run of {fsm}; resume it with that --fsm")
    if _PYTHON_OBJECT in flags["option_overrides"].values() and not request.option_overrides:
        raise HbotError(
            f"the run in {request.output_directory} was given options as Python objects; "
            "resume it through hbot.train, with the same options="
        )
    return dataclasses.replace(
        request,
        seed=int(flags["seed"]),
        only=flags["only"],
        race=flags["race"],
        backend=flags["backend"],
        option_overrides=request.option_overrides or flags["option_overrides"],
        weights=request.weights or (flags["weights"] and Path(flags["weights"])),
        fsm=fsm,
    )


def _is_same_value(name: str, requested: Any, recorded: Any) -> bool:
    """The names of stages and options match in any letter case."""
    match name:
        case "option_overrides":
            first, second = ({k.casefold(): v for k, v in table.items()} for table in (requested, recorded))
            return first == second
        case "only":
            return requested.casefold() == (recorded or "").casefold()
        case "race":
            return requested == (recorded or DEFAULT_RACE)
        case "weights":
            return recorded in (requested, Path(requested).name)  # Version 1 may have only the base name.
    return requested == recorded
