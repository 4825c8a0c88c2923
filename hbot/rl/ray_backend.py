"""A3C on Ray: an actor for each worker, and a parameter server actor on the driver's node."""

import logging
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any, Self

import torch
from torch import Tensor

from hbot.errors import HbotError
from hbot.rl.policy import TensorDict
from hbot.rl.shared_adam import SharedAdam

RESPONSE_TIMEOUT_SECONDS = 600  # The cluster is considered lost if no worker responds for this long.
LOCAL_INIT_OPTIONS = {"include_dashboard": False, "object_store_memory": 200 << 20}


@contextmanager
def connect_ray(address: str) -> Iterator[int]:
    """Connect to the cluster at `address`, or start one for `local`. Yield the cluster's CPU count."""
    if address == "local":  # Despite its name, this variable binds Ray to loopback on every platform.
        os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
    ray = _import_ray()
    runtime_env = {"env_vars": {"PYTHONPATH": str(Path(__file__).resolve().parents[2])}}
    init_options = LOCAL_INIT_OPTIONS if address == "local" else {}
    try:
        ray.init(
            address, runtime_env=runtime_env, logging_level=logging.ERROR, log_to_driver=False, **init_options
        )
    except (ConnectionError, ValueError, RuntimeError) as error:
        reason = str(error).splitlines()[0]
        raise HbotError(
            f"cannot connect to Ray at {address}: {reason}; start it with `ray start --head`"
        ) from None
    try:
        yield int(ray.cluster_resources().get("CPU", 1))
    except ray.exceptions.RayError as error:
        raise HbotError(f"Ray failed: {str(error).splitlines()[-1]}; continue with --resume") from error
    finally:
        ray.shutdown()


class RemoteAdam:
    """A `ParameterServer` that forwards each call to a `SharedAdam` actor."""

    def __init__(self, weights: Tensor, lr_multipliers: Tensor, state: TensorDict | None) -> None:
        ray = _import_ray()
        driver_node = ray.util.scheduling_strategies.NodeAffinitySchedulingStrategy(
            ray.get_runtime_context().get_node_id(), soft=False
        )
        self._actor = (
            ray.remote(SharedAdam)
            .options(num_cpus=0, scheduling_strategy=driver_node)
            .remote(weights, lr_multipliers, state)
        )

    def get_timesteps(self) -> int:
        return int(self._call_actor("get_timesteps"))

    def add_timesteps(self, count: int) -> None:
        self._call_actor("add_timesteps", count)

    def get_weights(self) -> Tensor:
        return self._call_actor("get_weights")

    def apply_gradient(self, gradient: Tensor, learning_rate: float) -> Tensor:
        return self._call_actor("apply_gradient", gradient, learning_rate)

    def state_dict(self) -> TensorDict:
        return dict(self._call_actor("state_dict"))

    def _call_actor(self, method: str, *args: object) -> Any:
        return _import_ray().get(getattr(self._actor, method).remote(*args))


class RayWorkers:
    """The interface of `Workers`. Ray restarts a dead actor on any node while the others continue."""

    def __init__(self, function: Callable[[int], Iterator[Any]], count: int) -> None:
        self._function_ref = [_import_ray().put(function)]  # Ray does not resolve a reference in a list.
        self._worker_count = count
        self._actor_by_future: dict[Any, Any] = {}
        self._actors: list[Any] = []

    def __enter__(self) -> Self:
        actor_class = (
            _import_ray()
            .remote(_WorkerActor)
            .options(num_cpus=1, max_restarts=-1, max_task_retries=-1, scheduling_strategy="SPREAD")
        )
        self._actors = [actor_class.remote(rank) for rank in range(self._worker_count)]
        for actor in self._actors:
            self._request_message(actor)
        self._last_response_time = time.monotonic()
        return self

    def __exit__(self, *exception: object) -> None:
        for actor in self._actors:
            _import_ray().kill(actor)

    def receive_values(self, timeout: float) -> list[Any]:
        ray, messages = _import_ray(), []
        futures = list(self._actor_by_future)
        ready_futures, _ = ray.wait(futures, num_returns=len(futures), timeout=timeout)
        for future in ready_futures:
            actor, message = self._actor_by_future.pop(future), ray.get(future)
            self._last_response_time = time.monotonic()
            if isinstance(message, HbotError):
                raise message
            if message is not None:
                messages.append(message)
                self._request_message(actor)
        if time.monotonic() > self._last_response_time + RESPONSE_TIMEOUT_SECONDS:
            raise HbotError(
                f"no Ray worker responded for {RESPONSE_TIMEOUT_SECONDS} s; check `ray status`, then --resume"
            )
        return messages

    def _request_message(self, actor: Any) -> None:
        self._actor_by_future[actor.get_next_message.remote(self._function_ref)] = actor


class _WorkerActor:
    def __init__(self, rank: int) -> None:
        torch.set_num_threads(1)
        self._rank = rank
        self._messages: Iterator[Any] | None = None

    def get_next_message(self, function_ref: list[Any]) -> Any:
        """Every call passes `function_ref`, since a constructor's argument may be lost on a restart."""
        self._messages = self._messages or _import_ray().get(function_ref[0])(self._rank)
        try:
            return next(self._messages, None)
        except HbotError as error:
            return error


def _import_ray() -> ModuleType:
    try:
        import ray
    except ImportError:
        raise HbotError("--ray needs Ray; install it with: pip install ray") from None
    return ray
