"""What the fork server loads once for all its children."""

import gc

from numba.core.registry import cpu_target

import hbot.training.starcraft_training  # noqa: F401
import tests.fork_server  # noqa: F401

cpu_target.target_context.refresh()  # Otherwise each child does it, before it loads its first kernel.
gc.freeze()
