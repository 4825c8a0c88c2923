"""Checks that each setting that the user changed is read by a stage that still has training to do."""

import dataclasses
import logging
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from hbot.errors import HbotError
from hbot.training.run_settings import RunSettings

Reasons = Mapping[str, str]  # Why a setting has no effect, by its dotted key or its group.


class StageStatus(NamedTuple):
    title: str
    step_count: int | None  # None until the stage has started.
    budget: int
    budget_key: str
    setting_keys: Collection[str] | None = None  # The top-level settings that it reads. None is all of them.
    unused_settings: Reasons | None = None  # Exceptions to `setting_keys`.

    def describe_spent_budget(self) -> str | None:
        """Return None if the stage has training left."""
        if self.step_count is None or self.step_count < self.budget:
            return None
        return (
            f"{self.title} has already trained for {self.step_count:,} steps; "
            f"raise {self.budget_key} to train on (its budget is {self.budget:,})"
        )


def check_overrides(
    settings: RunSettings[Any],
    stages: Sequence[StageStatus],
    is_resumed: bool,
    exempt_keys: Collection[str] = (),
) -> None:
    """Raise for a change that cannot take effect.

    A `--config` file may serve several agents and stages, so in a new run its unused keys only get a warning.
    """
    titles = ", ".join(stage.title for stage in stages)
    reasons = dict.fromkeys(settings.get_unknown_option_keys(), "the map has no such option")
    for title in ("", *settings.option_names):
        for key, user_key in settings.get_changed_keys(title).items():
            reason = None if settings.option_names else _find_reason(key, _collect_unused(settings.get()))
            reasons[user_key] = reason or f"no stage of this run ({titles}) reads it"
    effective_keys = set(exempt_keys)
    for stage in stages:
        unused_settings = {**(stage.unused_settings or {}), **_collect_unused(settings.get(stage.title))}
        changed_keys = settings.get_changed_keys(stage.title)
        for key, user_key in (*settings.get_changed_keys().items(), *changed_keys.items()):
            if stage.setting_keys is not None and key.partition(".")[0] not in stage.setting_keys:
                continue
            if key in changed_keys and stage.step_count is not None and settings.is_structural(key):
                raise HbotError(
                    f"setting {user_key} cannot change on --resume: {stage.title} was built with its "
                    "previous value; start a new run"
                )
            if reason := _find_reason(key, unused_settings) or stage.describe_spent_budget():
                reasons[user_key] = reason
            else:
                effective_keys.add(user_key)
    ineffective_keys = [key for key in reasons if key not in effective_keys]
    for key in ineffective_keys:
        if is_resumed or key in settings.overrides:
            raise HbotError(f"setting {key} cannot take effect: {reasons[key]}")
    warn_unused_settings("--config", ineffective_keys)


def warn_unused_settings(source: str, keys: Iterable[str]) -> None:
    if names := ", ".join(keys):
        logging.getLogger(__name__).warning("This run does not use these settings of %s: %s", source, names)


def _collect_unused(settings: Any, prefix: str = "") -> dict[str, str]:
    """Return the settings that others disable, from each dataclass's optional `get_unused_settings`."""
    reasons = {prefix + key: text for key, text in getattr(settings, "get_unused_settings", dict)().items()}
    for field in dataclasses.fields(settings):
        if dataclasses.is_dataclass(group := getattr(settings, field.name)):
            reasons |= _collect_unused(group, f"{prefix}{field.name}.")
    return reasons


def _find_reason(key: str, reasons: Reasons) -> str | None:
    return next((text for name, text in reasons.items() if f"{key}.".startswith(f"{name}.")), None)
