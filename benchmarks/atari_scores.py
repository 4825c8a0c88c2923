"""Print one Atari agent's score distribution and training cost."""

from collections import Counter
from pathlib import Path

import click
import numpy as np

from hbot.experiments import montezuma
from hbot.experiments.montezuma.settings import DEFAULTS
from hbot.rl.weights import Weights, get_bundled_weights_directory
from hbot.training.command_args import PlayRequest

FIRST_ROOM_SCORE = 400  # The key and one door.


@click.command(help=__doc__)
@click.argument("agent", type=click.Choice(list(DEFAULTS)))
@click.option(
    "--weights", type=click.Path(path_type=Path), help="A run directory. Default: the bundled weights."
)
@click.option("--games", type=click.IntRange(1), default=100)
@click.option("--seed", type=click.IntRange(0), default=10_000)
@click.option("--set", "overrides", metavar="KEY=VALUE", multiple=True, help="As for `hbot play`.")
def main(agent: str, weights: Path | None, games: int, seed: int, overrides: tuple[str, ...]) -> None:
    request = PlayRequest(agent, weights, overrides=("gif=false", *overrides), games=games, seed=seed)
    scores = np.array([result.score for result in montezuma.play(request)], int)
    metadata = Weights(weights or get_bundled_weights_directory(montezuma.NAME, agent)).get_metadata(agent)
    click.echo(f"{agent}: {metadata['steps']:,} steps in {metadata['cpu_seconds'] / 60:.1f} minutes")
    click.echo(f"mean {scores.mean():.0f}, deviation {scores.std():.0f}, {scores.min()} to {scores.max()}")
    click.echo(f"{FIRST_ROOM_SCORE} or more in {(scores >= FIRST_ROOM_SCORE).sum()} games of {games}")
    click.echo(f"games by score: {dict(sorted(Counter(scores.tolist()).items()))}")


if __name__ == "__main__":
    main()
