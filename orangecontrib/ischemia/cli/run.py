"""Run a saved workflow with no screen, and write its report, figures and tables."""

import argparse
import logging
import os
import sys
import warnings
from contextlib import nullcontext
from pathlib import Path

from .common import start_qt


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("workflow", type=Path, metavar="WORKFLOW.ows")
    parser.add_argument(
        "--out",
        type=Path,
        required=True,
        metavar="DIR",
        help="the directory for report.html, figures/ and tables/",
    )
    parser.add_argument(
        "--trust",
        action="store_true",
        help="let the workflow run Python scripts, load pickles, go online, and save files anywhere",
    )
    parser.epilog = (
        "The exit status is 1 if a widget fails or lacks its input, and 2 if no report is written."
    )


def run(args: argparse.Namespace) -> int:
    from tqdm import tqdm

    # The report has the widgets' messages. Their logs and Python warnings are for Orange's developers.
    logging.basicConfig(handlers=[logging.NullHandler()])
    if not sys.warnoptions:
        warnings.simplefilter("ignore")
    _start_qt()
    from orangecontrib.ischemia.widgets.headless.loading import load_workflow
    from orangecontrib.ischemia.widgets.headless.report import write_report
    from orangecontrib.ischemia.widgets.headless.running import run_workflow
    from orangecontrib.ischemia.widgets.headless.trust import (
        protect_opened_files,
        redirect_saving,
        restrict_untrusted_workflow,
    )

    from ..io.output_directory import REPORT_NAME, OutputDirectory

    scheme = load_workflow(args.workflow, args.trust)
    scheme.title = scheme.title or args.workflow.stem
    progress_bar = tqdm(bar_format="{elapsed} {desc}", leave=False, disable=None)

    def show_status(text: str) -> None:
        progress_bar.set_description_str(text, refresh=False)
        progress_bar.update()

    with progress_bar, OutputDirectory(args.out) as directory:
        with (
            protect_opened_files(directory),
            nullcontext([]) if args.trust else restrict_untrusted_workflow() as refusals,
            run_workflow(
                scheme, show_status, lambda widget: redirect_saving(widget, directory, args.trust)
            ) as runs,
        ):
            failures = write_report(scheme, runs, directory, refusals)
        directory.publish()
    for failure in failures:
        print(f"orange-ischemia: {failure}", file=sys.stderr)
    print(args.out / REPORT_NAME)
    return 1 if failures else 0


def _start_qt() -> None:
    os.environ.setdefault("QT_SCALE_FACTOR", "2")  # Figures sharp enough to print.
    os.environ.setdefault("OMP_WAIT_POLICY", "passive")  # xgboost's idle threads would spin against a search.
    start_qt("Workflows")
