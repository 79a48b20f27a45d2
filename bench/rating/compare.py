"""Times `gauntlet rate`, arena-rank and evalica on one CSV file with a row for each vote."""

import argparse
import csv
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean, median

Vote = tuple[str, str, str]

# The size of Chatbot Arena's public log of August 2024.
VOTES, MODELS = 1_670_250, 129
# Tools whose ratings are further apart than this many points have not done the same job.
MAX_GAP = 5


@dataclass(frozen=True)
class Seconds:
    wall: float
    cpu: float


@dataclass(frozen=True)
class Run:
    process: Seconds
    work: Seconds  # without Python's start and imports
    ratings: dict[str, float]  # with a mean of 0


def made_up_votes(rng: random.Random) -> list[Vote]:
    ratings = {f"made-up-model-{i:03}": rng.gauss(0, 100) for i in range(MODELS)}
    models, votes = list(ratings), []
    for _ in range(VOTES):
        a, b = rng.sample(models, 2)
        if rng.random() < 0.35:
            winner = rng.choice(["tie", "tie (bothbad)"])
        else:
            winner = "model_a" if rng.random() < 1 / (1 + 10 ** ((ratings[b] - ratings[a]) / 400)) else "model_b"
        votes.append((a, b, winner))
    return votes


def expanded_votes(counts: Path, rng: random.Random) -> list[Vote]:
    votes: list[Vote] = []
    with counts.open(newline="", encoding="utf-8") as file:
        for row in csv.DictReader(file):
            votes += [(row["model_a"], row["model_b"], row["winner"])] * int(row["count"])
    rng.shuffle(votes)
    return votes


def write_votes(path: Path, counts: Path | None) -> None:
    rng = random.Random(0)
    votes = expanded_votes(counts, rng) if counts else made_up_votes(rng)
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, lineterminator="\n").writerows([("model_a", "model_b", "winner"), *votes])
    print(f"{len(votes):,} votes in {path.stat().st_size / 1e6:.0f} MB", flush=True)


def children_cpu() -> float:
    times = os.times()
    return times.children_user + times.children_system


def run(command: list[str]) -> Run:
    wall, cpu = time.perf_counter(), children_cpu()
    output = subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout
    process = Seconds(time.perf_counter() - wall, children_cpu() - cpu)
    result = json.loads(output)
    mean = fmean(m["rating"] for m in result["models"])
    ratings = {m["model"]: m["rating"] - mean for m in result["models"]}
    return Run(process, Seconds(**result["work"]) if "work" in result else process, ratings)


def race(gauntlet: str, votes: Path, rounds: int) -> dict[str, list[Run]]:
    """The tools take turns, so that a busy spell slows them all."""
    peer = [sys.executable, str(Path(__file__).with_name("peer.py"))]
    commands = {
        "gauntlet": [gauntlet, "rate", "--prior", "0", "--json"],
        "arena-rank": [*peer, "arena-rank"],
        "evalica, no intervals": [*peer, "evalica"],
    }
    runs: dict[str, list[Run]] = {name: [] for name in commands}
    for i in range(rounds):
        print(f"Round {i + 1} of {rounds}, at a load of {os.getloadavg()[0]:.1f}", file=sys.stderr)
        for name, command in commands.items():
            runs[name].append(run([*command, str(votes)]))
    return runs


def summary(times: list[Seconds]) -> str:
    walls = [t.wall for t in times]
    return f"{median(walls):.2f} ({min(walls):.2f} to {max(walls):.2f}) | {median(t.cpu for t in times):.2f}"


def report(runs: dict[str, list[Run]]) -> None:
    print(f"Median seconds on {os.cpu_count()} cores, and the largest gap from Gauntlet's ratings in points:\n")
    print("| Tool | Process, wall | CPU | Without imports, wall | CPU | Gap |\n" + "| --- " * 6 + "|")
    ours, gaps = runs["gauntlet"][0].ratings, []
    for name, own in runs.items():
        gaps.append(max(abs(ours[model] - rating) for model, rating in own[0].ratings.items()))
        print(f"| {name} | {summary([r.process for r in own])} | {summary([r.work for r in own])} | {gaps[-1]:.3f} |")
    if not all(gap <= MAX_GAP for gap in gaps):
        sys.exit(f"The ratings differ by over {MAX_GAP} points, so these times cannot be compared.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("counts", nargs="?", type=Path, help="CSV of model_a, model_b, winner and count to expand")
    parser.add_argument("--gauntlet", default="gauntlet", help="the binary to time")
    parser.add_argument("--rounds", type=int, default=5, choices=range(1, 101), metavar="N", help="runs of each tool")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        votes = Path(folder, "votes.csv")
        write_votes(votes, args.counts)
        report(race(args.gauntlet, votes, args.rounds))


if __name__ == "__main__":
    main()
