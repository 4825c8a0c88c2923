"""hDQN's state machine: a table of subgoals, their masks and the transitions between them."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np

from hbot import plugins
from hbot.errors import HbotError

Condition = Callable[[Any], object]
"""Takes the environment's view of one game, and returns whether a transition applies."""


@dataclass(frozen=True)
class State:
    """One row of `StateMachine.table`."""

    subgoal: str  # One of the environment's subgoals, which earns the intrinsic reward.
    mask: Callable[[Any], np.ndarray]  # From the view to a binary plane that marks the subgoal's location.
    then: str | None = None  # The next state once the subgoal is reached; None keeps this one.
    unless: Mapping[Condition, str] = field(default_factory=dict)  # Tested in order, before `then`.


class StateMachine:
    """Subclass it and define the table, whose first row is the initial state.

        class MyMachine(hbot.StateMachine):
            table = {
                "workers": State("BuildSCV", townhall_mask, unless={has_enough_workers: "supply"}),
                "supply": State("BuildSupply", placement_mask, then="workers"),
            }
            anywhere = {needs_supply: "supply"}

    The machine advances when a subgoal ends, reached or not. It takes the first transition that applies, from
    `anywhere`, the state's `unless` and, if the subgoal was reached, its `then`. Otherwise it stays.
    One instance serves many games at once, so it must keep no per-game state.
    """

    table: ClassVar[Mapping[str, State]] = {}
    anywhere: ClassVar[Mapping[Condition, str]] = {}
    State: ClassVar = State  # A user's file then needs only `hbot.StateMachine`.


class StateMachineRunner:
    """Validates and runs a user's machine, reporting its errors in one line. Callers own the states."""

    def __init__(self, machine: StateMachine, subgoals: Iterable[str], shape: tuple[int, ...]) -> None:
        """`subgoals` are the environment's, and `shape` is that of its masks."""
        self._machine_class, self._name, self._shape = type(machine), type(machine).__name__, shape
        self.table: Mapping[str, State] = machine.table
        self._anywhere = machine.anywhere
        self._validate_table(list(subgoals))
        self.initial_state = next(iter(self.table))

    def get_subgoal(self, state: str) -> str:
        return self.table[state].subgoal

    def compute_mask(self, state: str, view: object) -> np.ndarray:
        """Return a boolean array of the environment's shape."""
        description = f"the mask of state {state!r}"
        mask = self._call_user_function(self.table[state].mask, view, description, np.asarray)
        if mask.shape != self._shape:
            raise self._create_error(
                f"{description} has shape {mask.shape}; return an array of shape {self._shape}"
            )
        if mask.dtype != bool and not (mask.dtype.kind in "iuf" and np.isin(mask, (0, 1)).all()):
            raise self._create_error(f"{description} is not binary; return booleans, or only 0 and 1")
        return mask.astype(bool)

    def get_next_state(self, state: str, view: object, is_reached: bool) -> str:
        """Return the next state, once the subgoal of `state` has ended."""
        row = self.table[state]
        for transitions in (self._anywhere, row.unless):
            for condition, next_state in transitions.items():
                if self._call_user_function(
                    condition, view, f"the condition of the transition to {next_state!r}", bool
                ):
                    return next_state
        return row.then if is_reached and row.then is not None else state

    def _validate_table(self, subgoals: list[str]) -> None:
        if not isinstance(self.table, Mapping) or not self.table:
            raise self._create_error("it has no states; set `table` to a dict of names and State rows")
        self._check_transitions(self._anywhere, "`anywhere`")
        for name, row in self.table.items():
            if not (isinstance(name, str) and isinstance(row, State) and callable(row.mask)):
                raise self._create_error(
                    f'write row {name!r} as "name": State(subgoal, a function for its mask)'
                )
            if not isinstance(row.subgoal, str) or row.subgoal not in subgoals:
                choices = ", ".join(subgoals)
                raise self._create_error(
                    f"state {name!r} has unknown subgoal {row.subgoal!r}; choose from {choices}"
                )
            self._check_transitions(row.unless, f"state {name!r}")
            if row.then is not None:
                self._check_target(row.then, f"state {name!r}")

    def _check_transitions(self, transitions: object, owner: str) -> None:
        if not isinstance(transitions, Mapping) or not all(map(callable, transitions)):
            raise self._create_error(
                f'write the transitions of {owner} as {{a function of the view: "state"}}'
            )
        for target in transitions.values():
            self._check_target(target, owner)

    def _check_target(self, target: object, owner: str) -> None:
        if not isinstance(target, str) or target not in self.table:
            choices = ", ".join(map(str, self.table))
            raise self._create_error(
                f"{owner} has a transition to unknown state {target!r}; choose from {choices}"
            )

    def _call_user_function(
        self, function: Condition, view: object, description: str, convert: Callable[[Any], Any]
    ) -> Any:
        try:
            return convert(function(view))
        except Exception as error:
            raise plugins.wrap_user_error(error, self._machine_class, description) from error

    def _create_error(self, message: str) -> HbotError:
        return HbotError(f"state machine {self._name}: {message}")
