"""Formatting of names, game times and scores for display."""

from hbot.replay.format import Replay
from hbot.replay.schema import FrameStats

MAX_NAME_LENGTH = 200
MAX_MESSAGE_LENGTH = 1000
ENEMY_NAME = "Enemy"  # Owner 2 in a game of one player.
WINNING_RESULTS = {("Victory", "Defeat"), ("Victory", ""), ("", "Defeat")}  # A player's and the opponent's.


def sanitize_text(text: str, max_length: int = MAX_NAME_LENGTH) -> str:
    """Truncate `text` to `max_length`, and replace control characters and line breaks with spaces."""
    truncated = text if len(text) <= max_length else text[: max_length - 3] + "..."
    return "".join(char if char.isprintable() else " " for char in truncated)


def format_game_time(replay: Replay, loops: int) -> str:
    """Return minutes and seconds, at the replay's game speed."""
    minutes, seconds = divmod(int(loops / replay.loops_per_second), 60)
    return f"{minutes}:{seconds:02}"


def format_title(replay: Replay) -> str:
    return f"{sanitize_text(replay.map)}, {format_players(replay)}, seed {replay.seed}"


def format_players(replay: Replay) -> str:
    if not replay.is_duel:
        return sanitize_text(replay.players[0].name)
    return " vs ".join(
        f"{sanitize_text(player.name)} ({sanitize_text(player.race)})" for player in replay.players
    )


def format_score(replay: Replay, score: float) -> str:
    """A score is always labeled with its backend."""
    return f"{score:.10g} ({sanitize_text(replay.backend_label)})"


def format_stats(stats: FrameStats) -> str:
    """Return a player's statistics in a two-player game, padded so that two lines align."""
    supply = f"{stats.supply_used}/{stats.supply_cap}"
    return (
        f"supply {supply:<7}  workers {stats.workers:<3}  army {stats.army_value:<5}  "
        f"minerals {stats.minerals:<5}  gas {stats.gas}"
    )


def format_player_name(replay: Replay, player_id: int) -> str:
    """Add the player id if both players have the same name."""
    if player_id > len(replay.players):
        return ENEMY_NAME
    name = sanitize_text(replay.players[player_id - 1].name)
    is_ambiguous = replay.is_duel and replay.players[0].name == replay.players[1].name
    return f"{name} (player {player_id})" if is_ambiguous else name


def format_outcome(replay: Replay) -> str:
    """Return the result of a two-player game, labeled with its backend."""
    first, second = (player.result for player in replay.players)
    if (first, second) in WINNING_RESULTS:
        outcome = f"{format_player_name(replay, 1)} won"
    elif (second, first) in WINNING_RESULTS:
        outcome = f"{format_player_name(replay, 2)} won"
    else:
        outcome = "tie" if "Tie" in (first, second) else "no result"
    return f"{outcome} ({sanitize_text(replay.backend_label)})"
