"""Upgrading stored files to the current format version. Each reader calls one function here, once."""

import shlex
from collections.abc import Mapping
from itertools import pairwise
from pathlib import Path
from typing import Any

from hbot.errors import HbotError
from hbot.file_io import flatten_table

VERSION = 2  # Of settings.toml, manifest.json and checkpoint.pt.
PARAMETER_VERSION_KEY = "parameter_version"  # Marks a manifest entry whose tensor file has older keys.
LEARNER_PREFIX = "learner:"  # Precedes a stage's title in the checkpoint key of its actor-critic state.

_ACTOR_CRITIC_NAMES = {
    "decisions": "total_timesteps",
    "games": "num_envs",
    "rollout": "num_steps",
    "trace": "gae_lambda",
    "rate": "learning_rate",
    "critic_rate": "critic_lr_multiplier",
    "entropy": "ent_coef",
    "decay": "anneal_fraction",
    "value_weight": "vf_coef",
    "normalise": "normalize_advantage",
    "max_gradient": "max_grad_norm",
    "trust": "clip_range",
}
_SETTING_NAMES = _ACTOR_CRITIC_NAMES | {
    # DQN
    "capacity": "buffer_size",
    "warm_up": "learning_starts",
    "batch": "batch_size",
    "replays": "replay_ratio",
    "target_every": "target_update_interval",
    "priority": "per_alpha",
    "correction": "per_beta",
    "hold": "max_action_repeat",
    "optimiser": "optimizer",
    "monte_carlo": "mc_return_weight",
    # Training on StarCraft
    "afresh": "from_scratch",
    "credit": "reward_on_order",
    "deliberation": "deliberation_cost",
    "validations": "num_evals",
    "validation_games": "num_eval_episodes",
    "tuning": "fine_tuning",
    "squad": "micro",
    # hDQN and Atari
    "picks": "total_timesteps",
    "steps": "total_timesteps",
    "drills": "random_mask_probability",
    "practice": "state_restore_probability",
    "bonus": "exploration_coef",
    "patience": "subgoal_timeout",
    "guidance": "distance_reward_coef",
    "sticky": "repeat_action_probability",
    "no_ops": "noop_max",
    "limit": "max_episode_steps",
}
_PARAMETER_NAMES = {
    "backdrops": "background_model",
    "known": "room_count",
    "ending": "termination_head",
    "users": "actors",
    "keenness": "logit_bias",
    "marines": "units",
}


def check_version(version: object, source: Path | str) -> int:
    if type(version) is not int or version < 1:
        raise HbotError(f"{source} is damaged: version must be a positive integer, not {version!r:.40}")
    if version > VERSION:
        raise HbotError(f"{source} is from a newer hbot (format version {version}); upgrade hbot")
    return version


def migrate_settings(table: Mapping[str, Any], source: Path | str) -> dict[str, Any]:
    """Return the settings of a TOML file with current keys, and without `version`, which defaults to 1."""
    versions = [value for key, value in table.items() if key.casefold() == "version"]
    settings = {key: value for key, value in table.items() if key.casefold() != "version"}
    if check_version(versions[0] if versions else 1, source) == VERSION:
        return settings
    migrated: dict[str, Any] = {}
    for key, value in flatten_table(settings):
        if (new_key := migrate_setting_key(key)) in migrated:
            raise HbotError(f"{source} sets {new_key} twice, under its old and its new name; keep one")
        migrated[new_key] = value
    # A complete version 1 group implied its algorithm, so that of an earlier layer must not apply.
    for prefix in [key.removesuffix("minibatches") for key in migrated if key.endswith("minibatches")]:
        if all(prefix + name in migrated for name in ("epochs", *_ACTOR_CRITIC_NAMES.values())):
            migrated.setdefault(f"{prefix}algorithm", "")  # Inferred from epochs and minibatches.
    return migrated


def migrate_setting_key(key: str) -> str:
    """Return the current spelling of a version 1 dotted key. Any other key is returned unchanged."""
    if key.casefold() == "decisions":  # At the top level it is hDQN's budget for the meta-controller.
        return "meta_total_timesteps"
    if key.casefold().startswith("per_option."):  # It postdates version 1, and contains an option's name.
        return key
    return _rename_parts(key, _SETTING_NAMES)


def migrate_manifest(manifest: dict[str, Any], source: Path) -> dict[str, Any]:
    if check_version(manifest["version"], source) == VERSION:
        return manifest
    networks = {}
    for name, entry in manifest["networks"].items():
        networks[name] = entry | {PARAMETER_VERSION_KEY: 1}
        if isinstance(settings := entry.get("settings"), dict):
            # An actor-critic stage records only its own group of hyperparameters.
            networks[name]["settings"] = _migrate_table(settings, is_top_level="stage" not in entry)
    return manifest | {"version": VERSION, "networks": networks}


def migrate_state_dict(state_dict: Mapping[str, Any]) -> dict[str, Any]:
    return {_rename_parts(key, _PARAMETER_NAMES): value for key, value in state_dict.items()}


def migrate_checkpoint(contents: dict[str, Any], source: Path) -> dict[str, Any]:
    """Version 1 had two layouts: one for actor-critic stages, and one for a run of a single network."""
    if check_version(contents["version"], source) == VERSION:
        return contents
    state = dict(contents["state"])
    record = state["record"] = dict(state["record"])
    if "network" in state:
        for component in (state, *(value for value in state.values() if isinstance(value, dict))):
            for key in component.keys() & {"network", "target"}:  # A DQN's state has both.
                component[key] = migrate_state_dict(component[key])
        # These paths were stored only as base names, in the command.
        record |= {name: find_flag_value(record["command"], f"--{name}") for name in ("weights", "fsm")}
        settings, step_count = record.pop("settings"), record["steps"]
        if "picks" in settings:  # hDQN stored the sum over its stages, and the Q-network's came first.
            q_steps = min(step_count, settings["picks"]) if settings["learned_meta"] else step_count
            record["figures"]["stage_steps"] = {"Q-network": q_steps, "meta-controller": step_count - q_steps}
    else:
        record["option_overrides"] = record.pop("swaps")
        title, learner_state = state.pop("stage"), state.pop("learner", None)
        if title is not None:
            state[LEARNER_PREFIX + title] = learner_state
    return contents | {"version": VERSION, "state": state}


def find_flag_value(command: str, flag: str) -> str | None:
    """Return the argument after `flag` in a recorded command line."""
    return next((value for name, value in pairwise(shlex.split(command)) if name == flag), None)


def _migrate_table(table: Mapping[str, Any], is_top_level: bool) -> dict[str, Any]:
    return {
        migrate_setting_key(key) if is_top_level else _rename_parts(key, _SETTING_NAMES): (
            _migrate_table(value, False) if isinstance(value, dict) else value
        )
        for key, value in table.items()
    }


def _rename_parts(dotted_key: str, new_names: Mapping[str, str]) -> str:
    return ".".join(new_names.get(part.casefold(), part) for part in dotted_key.split("."))
