"""Print the tables of docs/findings.md from a report of the workflow "Filters against the wrapper"."""

import argparse
from itertools import combinations
from pathlib import Path

import pandas as pd

TASKS = ("detect", "locate")
SIZES = [5, 10, 20, 40, 100]


def read_task_tables(report: Path, name: str) -> pd.DataFrame:
    """Concatenate one of the report's tables over both tasks. ``name`` has a placeholder for the task."""
    tables = [pd.read_csv(next(report.glob(f"tables/??-{name.format(task)}.csv"))) for task in TASKS]
    return pd.concat(tables, keys=TASKS, names=["Task", None]).reset_index("Task").reset_index(drop=True)


def print_table(title: str, table: pd.DataFrame) -> None:
    def format_cell(value: object) -> str:
        return f"{value:.3f}".replace("0.", ".") if isinstance(value, float) else str(value)

    table = table.reset_index()
    print(f"\n{title}\n")
    for row in (table.columns, ["---"] * table.shape[1], *table.itertuples(index=False)):
        print("|", " | ".join(map(format_cell, row)), "|")


def summarize_chosen_sizes(curves: pd.DataFrame) -> pd.DataFrame:
    curves = curves.set_index(["Task", "Learner"])
    table = curves.loc[curves["Automatic size"] == "yes", ["Size", "Search CA", "Test CA"]]
    return table.assign(
        **{f"Test CA at {size}": curves.loc[curves["Size"] == size, "Test CA"] for size in (10, 20, 100)}
    )


def compare_rankings(orders: pd.DataFrame, filters: pd.DataFrame) -> pd.DataFrame:
    rows = []
    for task in TASKS:
        ranks = orders[orders["Task"] == task].pivot(
            index="Feature", columns="Learner", values="Elimination rank"
        )
        pairs = list(combinations(ranks, 2)) + [(learner, "ReliefF") for learner in ranks]
        ranks["ReliefF"] = -filters[filters["Task"] == task].set_index("Feature")["ReliefF"]
        for first, second in pairs:
            shared_count = len(
                ranks[first].nsmallest(10).index.intersection(ranks[second].nsmallest(10).index)
            )
            rows.append(
                (
                    task,
                    f"{first}, {second}",
                    ranks[first].corr(ranks[second], method="spearman"),
                    shared_count,
                )
            )
    return pd.DataFrame(rows, columns=["Task", "Orders", "Spearman", "Best ten shared"]).set_index("Task")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("report", type=Path, help="the directory that orange-ischemia run wrote")
    report = parser.parse_args().report

    points = read_task_tables(report, "curves-{}-curves")
    keys = ["Task", "Learner", "Method"]
    print_table("Subset curves", points.pivot_table("CA", keys, "Electrodes", sort=False)[SIZES])
    gains = points[points["Electrodes"].isin([5, 10]) & (points["Learner"] == "SVM")]
    columns = ["Electrodes", "Difference", "Difference low", "Difference high"]
    print_table("Against random subsets", gains.set_index(keys)[columns].dropna())

    filters = read_task_tables(report, "filters-{}-scores")
    for search in ("default", "classic"):
        print_table(
            f"The {search} search", summarize_chosen_sizes(read_task_tables(report, search + "-{}-curves"))
        )
    print_table(
        "The default orders",
        compare_rankings(read_task_tables(report, "default-{}-elimination-order"), filters),
    )


if __name__ == "__main__":
    main()
