"""`hbot.Controller`: selecting options in plain python-sc2 code."""

import inspect
from collections.abc import Callable
from contextvars import ContextVar

from sc2.bot_ai import BotAI

from hbot import plugins
from hbot.errors import HbotError

SelectFunction = Callable[[list[str]], str | None]
_default_selection: ContextVar[SelectFunction] = ContextVar("default_selection")


class Controller:
    """Subclass it, and pass it to `Hierarchy.load(controller=...)` or `hbot play --controller`."""

    def select_option(self, bot: BotAI, available: list[str]) -> str | None:
        """Return the name of the option to start on a free channel, or None to wait for 16 game loops.

        `available` holds that channel's options that may start now, and is never empty. This base method
        returns the loaded agent's own choice among them.
        """
        if (select_default := _default_selection.get(None)) is None:
            raise HbotError(
                "Controller.select_option needs a loaded agent; call it only from a running Hierarchy"
            )
        return select_default(available)


ControllerSource = plugins.InstanceSource[Controller]


def create_controller(source: ControllerSource) -> Controller:
    controller = plugins.resolve_instance(source, Controller, "controller")
    if inspect.iscoroutinefunction(controller.select_option):
        raise HbotError(f"{type(controller).__name__}.select_option must be written with def, without async")
    return controller


def overrides_selection(controller: Controller | None) -> bool:
    return controller is not None and type(controller).select_option is not Controller.select_option


def call_controller(
    controller: Controller, bot: BotAI, available: list[str], select_default: SelectFunction
) -> str | None:
    """Call the user's `select_option`, with `select_default` behind `super()`, and validate its result."""
    token = _default_selection.set(select_default)
    try:
        name = controller.select_option(bot, list(available))
    except HbotError:
        raise
    except (Exception, SystemExit) as error:
        raise plugins.wrap_user_error(error, type(controller), "the controller") from error
    finally:
        _default_selection.reset(token)
    if name is not None and name not in available:
        raise HbotError(
            f"{type(controller).__name__}.select_option returned {name!r:.60} "
            f"at game loop {bot.state.game_loop}; "
            f"expected None or one of available={available}"
        )
    return name
