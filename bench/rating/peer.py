"""Rates a CSV file of votes with another tool.

Usage: peer.py arena-rank|evalica FILE. It prints the ratings as `gauntlet rate --json` does, and the seconds
that they took once the imports were done.
"""

import json
import math
import sys
import time
from collections.abc import Callable

import pandas as pd

Rater = Callable[[str], dict[str, float]]


def load_arena_rank() -> Rater:
    from arena_rank.models.bradley_terry import BradleyTerry
    from arena_rank.utils.data_utils import PairDataset

    def rate(path: str) -> dict[str, float]:
        dataset = PairDataset.from_pandas(pd.read_csv(path))
        result = BradleyTerry(n_competitors=len(dataset.competitors)).compute_ratings_and_cis(dataset)
        result["rating_upper"].block_until_ready()
        return dict(zip(result["competitors"], result["ratings"].tolist(), strict=True))

    return rate


def load_evalica() -> Rater:
    """Its intervals are a bootstrap of 1,000 fits, so it is timed without them."""
    import evalica

    def rate(path: str) -> dict[str, float]:
        # Categories and a ready index make it several times faster than plain columns do.
        votes = pd.read_csv(path, dtype="category")
        models = votes["model_a"].cat.categories.union(votes["model_b"].cat.categories)
        sides = {"model_a": evalica.Winner.X, "model_b": evalica.Winner.Y}
        winners = votes["winner"].map({w: sides.get(w, evalica.Winner.Draw) for w in votes["winner"].unique()})
        result = evalica.bradley_terry(votes["model_a"], votes["model_b"], winners, index=models)
        return {model: 400 * math.log10(score) for model, score in result.scores.items()}

    return rate


def main() -> None:
    tool, path = sys.argv[1:]
    rate = {"arena-rank": load_arena_rank, "evalica": load_evalica}[tool]()
    wall, cpu = time.perf_counter(), time.process_time()
    ratings = rate(path)
    work = {"wall": time.perf_counter() - wall, "cpu": time.process_time() - cpu}
    json.dump({"models": [{"model": m, "rating": r} for m, r in ratings.items()], "work": work}, sys.stdout)


if __name__ == "__main__":
    main()
