"""Time the filter scores on the bundled simulated table and on larger ones, with ReliefF beside its peers."""

import argparse
import time
from collections.abc import Callable

import numpy as np
from Orange.data import ContinuousVariable, Domain, Table
from Orange.preprocess.score import ReliefF as OrangeReliefF
from skrebate import ReliefF as SkrebateReliefF

import orangecontrib.ischemia as ischemia
from orangecontrib.ischemia.simulation.bundled import bundled_study

UNIVARIATE_SCORERS = (
    "SplitInfoGain",
    "SplitGini",
    "MDL",
    "NormalSeparation",
    "TriangleSeparation",
    "ThresholdSeparation",
)


def time_call(function: Callable, *args: object) -> tuple[float, object]:
    start = time.perf_counter()
    result = function(*args)
    return time.perf_counter() - start, result


def enlarge_table(data: Table, row_copies: int, column_copies: int) -> Table:
    """Tile the rows and columns, with noise so that no values tie."""
    X = np.tile(data.X, (row_copies, column_copies))
    X += np.random.default_rng(0).normal(0, 0.1 * X.std(axis=0), X.shape)
    features = [ContinuousVariable(f"x{j}") for j in range(X.shape[1])]
    return Table.from_numpy(Domain(features, data.domain.class_var), X, np.tile(data.Y, row_copies))


def score_with_skrebate(data: Table) -> np.ndarray:
    label_type = "binary" if len(data.domain.class_var.values) == 2 else "multiclass"
    peer = SkrebateReliefF(n_neighbors=10, categorical_features=[], label_type=label_type, n_jobs=-1)
    return peer.fit(np.array(data.X), np.array(data.Y)).feature_importances_


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--large-peers", action="store_true", help="time the peers on the large tables too (slow)"
    )
    large_peers = parser.parse_args().large_peers
    study = bundled_study()
    print(f"First ReliefF call, loading its loops: {time_call(ischemia.Relief(), study[::20])[0]:.2f} s\n")
    print("| Table | Classes | All eight scores | ReliefF | skrebate | Orange's ReliefF, all rows |")
    print("|---|---|---|---|---|---|")
    tables = [ischemia.ischemia_task(study), ischemia.zone_task(study), study]
    tables += [enlarge_table(study, 10, 1), enlarge_table(study, 1, 10)]
    for data in tables:
        relieff_seconds, scores = time_call(ischemia.Relief(), data)
        other_scorers = [ischemia.Relief(k=1), *(getattr(ischemia, name)() for name in UNIVARIATE_SCORERS)]
        cells = [
            f"{relieff_seconds + sum(time_call(scorer, data)[0] for scorer in other_scorers):.2f} s",
            f"{relieff_seconds:.3f} s",
        ]
        for peer in (score_with_skrebate, OrangeReliefF(n_iterations=len(data))):
            if data.X.size > study.X.size and not large_peers:
                cells.append("")
                continue
            seconds, peer_scores = time_call(peer, data)
            cells.append(f"{seconds:.1f} s (r = {np.corrcoef(scores, peer_scores)[0, 1]:.3f})")
        print(
            "| {:,} x {:,} |".format(*data.X.shape),
            len(data.domain.class_var.values),
            "|",
            " | ".join(cells),
            "|",
        )
    print("\nr is the correlation of the peer's scores with ours.")


if __name__ == "__main__":
    main()
