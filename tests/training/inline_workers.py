"""Running the worker loop in the test's process, which saves seconds of imports for each stage."""

from contextlib import nullcontext
from itertools import islice

from hbot.rl import a3c


class InlineWorkers(nullcontext):
    def __init__(self, work, count):
        super().__init__()
        self.rollouts = work(0)

    def receive_values(self, timeout):
        return list(islice(self.rollouts, 1))

    def __exit__(self, *exception):
        self.rollouts.close()


def use_inline_workers(monkeypatch):
    monkeypatch.setattr(a3c, "Workers", InlineWorkers)
    monkeypatch.setattr(a3c.A3C.iter_progress, "__defaults__", (0,))
