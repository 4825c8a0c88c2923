"""The exception type for errors that the user can correct."""

from collections.abc import Iterable

NO_COMPUTER_WARNING = "the mock install has no built-in AI: the computer has no units, and never attacks"


class HbotError(Exception):
    """Its message is one line that names the cause and the remedy."""


class HbotWarning(UserWarning):
    """The result is valid, but may not mean what the user expects."""


def match_choice(name: str, choices: Iterable[str], description: str) -> str:
    """Return the element of `choices` that equals `name`, ignoring case. `description` is for the error."""
    choice_by_key = {choice.casefold(): choice for choice in choices}
    if name.casefold() not in choice_by_key:
        raise HbotError(f"unknown {description} {name!r}; choose from {', '.join(choice_by_key.values())}")
    return choice_by_key[name.casefold()]
