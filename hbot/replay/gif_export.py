"""The GIF export."""

import numpy as np

from hbot.replay import analysis, formatting, unit_styles
from hbot.replay.format import Replay
from hbot.replay.frames import GameState
from hbot.replay.gif import GifEncoder
from hbot.replay.renderer import MapRenderer
from hbot.replay.schema import NEUTRAL, Frame

IMAGE_WIDTH, MAX_IMAGE_HEIGHT, MAX_DUEL_IMAGE_HEIGHT = 624, 480, 624
MIN_DUEL_UNIT_SIZE = 3  # Pixels.
MAX_IMAGE_COUNT = 180
FRAME_DURATION_MS = 100
LAST_FRAME_REPEATS = 15  # So that the final score is displayed long enough to read.
MAX_CAPTION_NAME_LENGTH = 24


def export_gif(replay: Replay) -> bytes:
    renderer, state = _create_renderer(replay), GameState(replay.terrain, len(replay.players))
    decisions = [analysis.merge_channels(player) for player in replay.players]
    mask_player = next((player for player in replay.players if player.masks), replay.players[0])
    mask_changes = analysis.get_mask_changes(mask_player)
    gif, last_index = GifEncoder(FRAME_DURATION_MS), len(replay.frames) - 1
    sampled_indices = set(np.linspace(0, last_index, MAX_IMAGE_COUNT).round().astype(int).tolist())
    get_unit, dead_units = state.units.get_unit, []  # Those since the previous image.
    for index, frame in enumerate(replay.frames):
        state.apply_frame(frame)
        dead_units += [get_unit(unit_id) for _, unit_id in frame.get("deaths", ())]
        if index not in sampled_indices:
            continue
        image = renderer.render_units(
            state.units.get_units().values(),
            state.creep,
            [
                (get_unit(attacker), get_unit(target))
                for _, attacker, target in frame.get("shots", ())
                if target
            ],
            [unit for unit in dead_units if unit.owner != NEUTRAL],
            frame.get("effects", ()),
            show_orders=not replay.is_duel,
        )
        mask_change, mask, dead_units = analysis.find_decision(mask_changes, frame["loop"]), None, []
        if mask_change and mask_change["mask"] is not None:
            mask = renderer.render_mask(mask_player.masks[mask_change["mask"]])
        descriptions = [
            analysis.describe_decision(player, analysis.find_decision(player_decisions, frame["loop"]))
            for player, player_decisions in zip(replay.players, decisions, strict=True)
        ]
        if replay.is_duel:
            caption = _format_duel_caption(replay, frame, descriptions, index == last_index)
        else:
            caption = f"{_format_caption(replay, frame)}  {descriptions[0]}"
        for _ in range(LAST_FRAME_REPEATS if index == last_index else 1):
            gif.add_frame(image, mask, caption=caption)
    return gif.encode()


def _create_renderer(replay: Replay) -> MapRenderer:
    left, bottom, right, top = replay.playable_area
    max_height = MAX_DUEL_IMAGE_HEIGHT if replay.is_duel else MAX_IMAGE_HEIGHT
    cell_size = max(1, min(IMAGE_WIDTH // (right - left), max_height // (top - bottom)))
    styles = unit_styles.create_unit_styles(replay)
    min_unit_size = MIN_DUEL_UNIT_SIZE if replay.is_duel else 1
    return MapRenderer(
        replay.terrain, replay.playable_area, styles, cell_size, IMAGE_WIDTH, replay.heights, min_unit_size
    )


def _format_caption(replay: Replay, frame: Frame) -> str:
    stats, game_time = analysis.get_stats(frame, 1), formatting.format_game_time(replay, frame["loop"])
    return (
        f"{game_time}  score {formatting.format_score(replay, stats.score)}  "
        f"minerals {stats.minerals:<4}  supply {stats.supply_used}/{stats.supply_cap}"
    )


def _format_duel_caption(replay: Replay, frame: Frame, descriptions: list[str], is_last: bool) -> str:
    """Return a line for the time and the outcome, one for each player, and one for each agent's decision."""
    status = formatting.format_outcome(replay) if is_last else formatting.sanitize_text(replay.backend_label)
    lines = [f"{formatting.format_game_time(replay, frame['loop'])}  {status}"]
    for player_id, (player, color) in enumerate(zip(replay.players, ("Blue", "Red"), strict=True), 1):
        name = formatting.sanitize_text(player.name, MAX_CAPTION_NAME_LENGTH)
        line = f"{color:<4}  {name:<{MAX_CAPTION_NAME_LENGTH}}"
        if frame["stats"][player_id - 1]:
            line += "  " + formatting.format_stats(analysis.get_stats(frame, player_id))
        lines += [line, f"{'':<4}  {descriptions[player_id - 1]}"][: 1 + bool(player.decisions)]
    return "\n".join(lines)
