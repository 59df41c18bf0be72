"""Time and memory of read_study beside Orange's own reader, and the time of the leak checks.

python benchmarks/reading.py
"""

import multiprocessing
import resource
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from Orange.data import ContinuousVariable, DiscreteVariable, Domain, Table

from orangecontrib.ischemia import InputError, read_study
from orangecontrib.ischemia.model_selection.leakage import find_row_groups

# Rows, electrodes and file format.
CASES = [
    (1_700, 100, "csv"),
    (17_000, 100, "csv"),
    (1_700, 1_000, "csv"),
    (17_000, 1_000, "csv"),
    (17_000, 100, "semicolons"),
    (1_700, 100, "xlsx"),
    (17_000, 100, "xlsx"),
]
MAX_ORANGE_CELLS = 2_000_000  # Orange's reader needs gigabytes for more


def write_study_file(path, row_count, electrode_count, file_format):
    """Write random values with three decimals, of which one in a hundred is missing."""
    generator = np.random.default_rng(0)
    values = generator.normal(0, 100, (row_count, electrode_count)).round(3)
    values[generator.random(values.shape) < 0.01] = np.nan
    frame = pd.DataFrame(values).add_prefix("Node ")
    frame["ISCHEMIA"] = np.arange(row_count) % 2
    frame["ZONE"] = frame["ISCHEMIA"] * (1 + np.arange(row_count) % 17)
    if file_format == "xlsx":
        frame.to_excel(path, index=False)
    elif file_format == "semicolons":
        frame.to_csv(path, index=False, sep=";", decimal=",")
    else:
        frame.to_csv(path, index=False)


def write_oversized_file(path):
    path.write_text("V1,V2,ZONE\n" + "1.5,2.5,7\n" * 5_000_000)


def measure_reader(reader, path):
    """Return the table cells for the CPU time and the added peak memory of one read."""
    start_kilobytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    start_time = time.process_time()
    try:
        reader(str(path))
    except InputError:
        return f"{time.process_time() - start_time:.2f} | refused"
    megabytes = (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - start_kilobytes) / 1024
    return f"{time.process_time() - start_time:.2f} | {megabytes:.0f}"


def run_in_subprocess(function, *arguments):
    """Each measurement needs its own process, since a process's peak memory never goes down."""
    with multiprocessing.get_context("fork").Pool(1) as pool:
        return pool.apply(function, arguments)


def benchmark_readers(directory):
    print("| Rows | Electrodes | Format | Reader | Time, s | Memory, MB |\n|---|---|---|---|---|---|")
    for row_count, electrode_count, file_format in CASES:
        path = directory / ("study.xlsx" if file_format == "xlsx" else "study.csv")
        run_in_subprocess(write_study_file, path, row_count, electrode_count, file_format)
        readers = {"`read_study`": read_study}
        # Orange reads numbers with decimal commas as text.
        if file_format != "semicolons" and row_count * electrode_count < MAX_ORANGE_CELLS:
            readers["Orange's File"] = Table
        for name, reader in readers.items():
            cells = run_in_subprocess(measure_reader, reader, path)
            print(f"| {row_count:,} | {electrode_count:,} | {file_format} | {name} | {cells} |", flush=True)
    path = directory / "oversized.csv"
    run_in_subprocess(write_oversized_file, path)
    print(f"| 5,000,000 | 2 | csv | `read_study` | {run_in_subprocess(measure_reader, read_study, path)} |")


def benchmark_leak_checks():
    X = np.random.default_rng(0).normal(500, 50, (17_000, 1_000))
    patients = np.arange(len(X)) // 10
    tables = {
        "decimal numbers": X.round(2),
        "whole numbers": X.round(),
        "a patient column with an unknown name": np.column_stack([X[patients, 1:] + X[:, 1:] / 10, patients]),
        "every row twice": X[np.arange(len(X)) // 2],
    }
    features = [ContinuousVariable(f"V{index}") for index in range(X.shape[1])]
    domain = Domain(features, DiscreteVariable("outcome", ("no", "yes")))
    print("\n| 17,000 rows by 1,000 columns with | Leak checks, s |\n|---|---|")
    for name, values in tables.items():
        table = Table.from_numpy(domain, values, patients % 2)
        start_time = time.process_time()
        find_row_groups(table)
        print(f"| {name} | {time.process_time() - start_time:.2f} |", flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as temporary_directory:
        benchmark_readers(Path(temporary_directory))
    benchmark_leak_checks()
