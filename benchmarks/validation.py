"""Times Validate beside Test and Score's cross-validation, with the same learners, on the bundled study.

    python benchmarks/validation.py [--jobs N]

Validate's time includes all its tables and figures. Its first run also starts the worker processes.
"""

import argparse
import time
import warnings

from Orange.classification import RandomForestLearner, SVMLearner
from Orange.evaluation import CrossValidation

from orangecontrib.ischemia import validate
from orangecontrib.ischemia.simulation.bundled import bundled_study
from orangecontrib.ischemia.validation.document import compose_document


def print_duration(name, function):
    wall_start = time.perf_counter()
    cpu_start = time.process_time()
    function()
    wall_seconds = time.perf_counter() - wall_start
    cpu_seconds = time.process_time() - cpu_start
    print(f"{name}: {wall_seconds:.1f} s; {cpu_seconds:.1f} s of CPU time in the main process")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=-1)
    n_jobs = parser.parse_args().jobs
    study = bundled_study()
    learners = [RandomForestLearner(n_estimators=50), SVMLearner(probability=True)]
    warnings.simplefilter("ignore")

    def run_validation():
        compose_document(validate(study, learners, n_jobs=n_jobs))

    print_duration("Test and Score", lambda: CrossValidation(k=10, store_data=True)(study, learners))
    print_duration("Validate", run_validation)
    if n_jobs != 1:
        print_duration("Validate, with running workers", run_validation)


if __name__ == "__main__":
    main()
