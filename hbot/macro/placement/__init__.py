"""Where structures, expansions, warp-ins and creep tumors go in a full game."""

from hbot.macro.placement.layout import BaseLayout, get_layout
from hbot.macro.placement.placer import Placer

__all__ = ["BaseLayout", "Placer", "get_layout"]
