"""Print the table of docs/lead-reconstruction.md: the errors of twelve leads rebuilt from few electrodes.

python benchmarks/reconstruction.py PTBXL_DIRECTORY [--records N]
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from electrodes import read_with_labels
from markdown_tables import print_header, print_row

from orangecontrib.ischemia.experiments.electrodes.reconstruction import (
    fit_reconstruction,
    load_required_beats,
)

SUBSETS = (
    "RA, V2, V5",
    "RA, LA, LL, V2",
    "RA, V2, V4, V6",
    "RA, LA, V2, V4, V6",
    "RA, LA, LL, V2, V3, V5",
)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("directory", type=Path)
    parser.add_argument("--records", type=int, default=1000, help="the size of the random sample")
    parser.add_argument("--jobs", type=int, default=-1)
    args = parser.parse_args()
    labels = pd.read_csv(args.directory / "ptbxl_database.csv").sample(args.records, random_state=0)
    table = read_with_labels(args.directory, labels, args.jobs)
    beats = load_required_beats(table, args.jobs)
    print_header("Errors in µV", "Electrodes", "Median RMS", "Worst ST lead", "Its median", "Its 95%", "ECGs")
    for subset in SUBSETS:
        result = fit_reconstruction(table, beats, subset.split(", "))
        worst_lead = result.errors["ST 95th percentile"].idxmax()
        st_errors = result.errors.loc[worst_lead, ["ST median", "ST 95th percentile"]]
        rms_error = round(np.median(result.overall_errors))
        print_row(subset, rms_error, worst_lead, *map(round, st_errors), len(result.rows))


if __name__ == "__main__":
    main()
