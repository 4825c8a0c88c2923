"""The Melee agent's win rates and speed, on seeds that training and validation never use.

python -m benchmarks.melee hard --games 100 [--agent scripted-controller] [--map LADDER.toml]
python -m benchmarks.melee yardstick | robustness | micro | speed
python -m benchmarks.melee bots --bot Zerg:zerg_rush.py --bot Protoss:cannon_rush.py [--player Terran:Hard]
"""

import argparse
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

import hbot
from hbot.envs.fight_env import play_fights
from hbot.envs.melee_env import judge_games
from hbot.envs.melee_games import GameSetup, MeleeGames, Opponent, Perturbation
from hbot.evaluation.estimates import estimate_proportion
from hbot.game import maps
from hbot.game.duel import RACES
from hbot.launcher import players
from hbot.melee import agents
from hbot.melee.goals import COMPOSITIONS, INVESTMENTS
from hbot.melee.micro.policy import ArmyMicroPolicy, LearnedMicro
from hbot.melee.micro.scripted import WEAKEST, AttackMove, ScriptedMicro
from hbot.melee.opponents.build_orders import load_bundled_opponent
from hbot.rl.weights import Weights

BATCH_SIZE = 150
PERTURBATIONS = {
    "unit values": Perturbation(value_spread=0.1),
    "weakest target": Perturbation(targeting_rule=WEAKEST),
    "16 loops late": Perturbation(latency_loops=16),
}
ADAPTATION_SECONDS = {"air": (300, 480), "rush": (100, 280)}  # When each style's army is at large.


def print_win_rate(label: str, has_won: Sequence[bool] | np.ndarray) -> None:
    if len(has_won):
        rate, (low, high) = estimate_proportion(int(np.sum(has_won)), len(has_won))
        counts = f"{np.sum(has_won):4} of {len(has_won):4}"
        print(f"{label:32} {counts}  {rate:4.0%} ({low:.0%} to {high:.0%})", flush=True)


def play_setups(args: argparse.Namespace, setups: list[GameSetup]) -> tuple[np.ndarray, np.ndarray]:
    """Return the wins, and rows of (game, seconds, investment, composition, win probability)."""
    has_won, rows = [], []
    for start in range(0, len(setups), BATCH_SIZE):
        agent = agents.load_melee_agent(args.race, args.agent, args.weights, scripted_options=args.scripted)
        games = MeleeGames(agent, setups[start : start + BATCH_SIZE])
        simulator = games.simulator
        while True:
            done, outcomes = (
                judge_games(simulator) if args.adjudicate else (simulator.terminated, simulator.winners == 1)
            )
            if done.all():
                break
            summaries, option_mask = games.observe(np.flatnonzero(~done))
            games.step(decisions := agent.controller.decide(summaries, option_mask))
            probabilities = (
                np.full(len(summaries), np.nan)
                if decisions.win_probabilities is None
                else decisions.win_probabilities
            )
            rows.append(
                np.column_stack(
                    [
                        start + summaries["env_index"],
                        summaries["seconds"],
                        decisions.actions[:, :2],
                        probabilities,
                    ]
                )
            )
        has_won.append(outcomes > 0)
        tie_count = np.sum((outcomes == 0) & (simulator.winners != 2))
        print(f"Median length {np.median(simulator.game_loops) / 1344:.1f} min, {tie_count} ties")
    return np.concatenate(has_won), np.concatenate(rows)


def create_setups(args: argparse.Namespace, opponents: Sequence[Opponent]) -> list[GameSetup]:
    game_maps = [
        replace(maps.load_map(name), max_duel_loops=args.minutes * 1344) for name in args.map or ["Melee"]
    ]
    return [
        GameSetup(
            game_maps[index // len(opponents) % len(game_maps)],
            args.seed + index,
            opponents[index % len(opponents)],
        )
        for index in range(args.games)
    ]


def list_build_orders(difficulty: str) -> list[Opponent]:
    opponents = [load_bundled_opponent(race, difficulty) for race in RACES]
    return [
        opponent._replace(label=order.name, build_orders=(order,))
        for opponent in opponents
        for order in opponent.build_orders
    ]


def measure_difficulty(args: argparse.Namespace) -> None:
    setups = create_setups(args, list_build_orders(args.difficulty))
    has_won, rows = play_setups(args, setups)
    labels, games = np.array([setup.opponent.label for setup in setups]), rows[:, 0].astype(int)
    for word in (args.difficulty, *RACES, "rush", "timing", "macro", "air"):
        print_win_rate(word, has_won[np.char.find(labels, word) >= 0])
    for name in sorted({setup.game_map.name for setup in setups}):
        print_win_rate(name, has_won[[setup.game_map.name == name for setup in setups]])
    for style, (start, end) in ADAPTATION_SECONDS.items():
        for other in (style, "macro"):
            selected = rows[
                np.char.endswith(labels, other)[games] & (rows[:, 1] >= start) & (rows[:, 1] < end)
            ]
            shares = [
                f"{name} {np.mean(selected[:, column] == index):.0%}"
                for column, names in ((2, INVESTMENTS), (3, COMPOSITIONS))
                for index, name in enumerate(names)
                if len(selected)
            ]
            print(f"Against {other}, {start} to {end} s: {', '.join(shares)}")
    print(
        f"Brier score {np.mean((rows[:, 4] - has_won[games]) ** 2):.3f}; "
        f"a constant's is {has_won[games].var():.3f}"
    )


def measure_yardstick(args: argparse.Namespace) -> None:
    opponent = agents.load_melee_agent(args.race, agents.SCRIPTED_CONTROLLER, args.weights)
    print_win_rate(agents.SCRIPTED_CONTROLLER, play_setups(args, create_setups(args, [opponent]))[0])


def measure_robustness(args: argparse.Namespace) -> None:
    """The games are those of `hard`, which is the baseline."""
    setups = create_setups(args, list_build_orders(args.difficulty))
    changed = [setup._replace(perturbation=change) for change in PERTURBATIONS.values() for setup in setups]
    for name, has_won in zip(
        PERTURBATIONS, play_setups(args, changed)[0].reshape(len(PERTURBATIONS), -1), strict=True
    ):
        print_win_rate(name, has_won)


def measure_micro(args: argparse.Namespace) -> None:
    weights = Weights(args.weights) if args.weights else agents.open_bundled_weights()
    micros = {
        "learned": LearnedMicro(weights.load(agents.MICRO_NAME, ArmyMicroPolicy())),
        "scripted": ScriptedMicro(),
        "attack-move": AttackMove(),
    }
    for name, micro in micros.items():
        has_won, races = play_fights(micro, AttackMove(), args.seed + np.arange(args.games))
        print_win_rate(name, has_won)
        for race in RACES:
            print_win_rate(f"  {race}", has_won[np.array(races) == race])


class TimedBot(hbot.HBot):
    def __init__(self, **load_arguments) -> None:
        super().__init__("Melee", **load_arguments)
        self.step_seconds: list[float] = []

    async def on_step(self, iteration: int) -> None:
        start = time.process_time()
        await super().on_step(iteration)
        self.step_seconds.append(time.process_time() - start)


def measure_speed(args: argparse.Namespace) -> None:
    """In process time. The first step, which analyzes the map and loads the weights, is listed apart."""
    for seed in range(args.seed, args.seed + args.games):
        bot, start = TimedBot(agent=args.agent, weights=args.weights), time.process_time()
        result = hbot.play(
            bot,
            (args.map or ["Melee"])[0],
            seed=seed,
            backend="sim",
            race=args.race,
            opponent=f"Zerg:{args.difficulty}",
        )
        steps = 1000 * np.array(bot.step_seconds)
        print(
            f"{result.outcome} in {result.loops} loops, {time.process_time() - start:.1f} s. "
            f"Steps: first {steps[0]:.0f} ms, "
            f"mean {steps[1:].mean():.1f}, 99th percentile {np.percentile(steps[1:], 99):.1f}, "
            f"maximum {steps[1:].max():.1f}"
        )


def measure_bots(args: argparse.Namespace) -> None:
    spec, game_map = (
        players.parse_player(args.player or f"{args.race}:{args.agent}"),
        maps.load_map((args.map or ["Melee"])[0]),
    )
    has_won = []
    for index, opponent in enumerate(args.bot):
        for seed in range(args.seed + index * args.games, args.seed + (index + 1) * args.games):
            try:
                result = hbot.play(
                    players.create_bot(spec, game_map),
                    game_map.path,
                    seed=seed,
                    backend="sim",
                    race=spec.race,
                    opponent=opponent,
                    allow_unsupported=True,
                )
            except Exception as error:
                print(
                    f"{opponent}, seed {seed}: no result, {error!r:.100} {getattr(error, '__notes__', '')}",
                    flush=True,
                )
                continue
            print(f"{opponent}, seed {seed}: {result.outcome} in {result.loops} loops", flush=True)
            has_won.append(result.outcome == "Victory")
    print_win_rate("bots", has_won)


def main() -> None:
    measures = {
        "hard": measure_difficulty,
        "yardstick": measure_yardstick,
        "robustness": measure_robustness,
        "micro": measure_micro,
        "speed": measure_speed,
        "bots": measure_bots,
    }
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("measure", choices=measures)
    parser.add_argument("--games", type=int, default=300)
    parser.add_argument("--seed", type=int, default=1_000_000)
    parser.add_argument("--map", action="append")
    parser.add_argument("--minutes", type=int, default=45, help="A longer batched game is a tie.")
    parser.add_argument("--race", default="Terran")
    parser.add_argument("--agent", default="options")
    parser.add_argument("--weights", type=Path)
    parser.add_argument(
        "--scripted", action="append", default=[], help="An option to run in its scripted version."
    )
    parser.add_argument("--difficulty", default="Hard")
    parser.add_argument(
        "--adjudicate", action="store_true", help="End decided games early, as training does."
    )
    parser.add_argument("--bot", action="append", default=[], metavar="RACE:FILE[:CLASS]")
    parser.add_argument("--player", help="Play the bots with this instead of the agent, as in Terran:Hard.")
    args = parser.parse_args()
    torch.set_num_threads(1)
    measures[args.measure](args)


if __name__ == "__main__":
    main()
