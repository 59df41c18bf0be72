"""Show what is read from a table: rows, electrodes, class counts and ignored columns."""

import argparse
import json
from pathlib import Path

from ..errors import InputError
from .common import add_column_arguments


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="a CSV, text file or workbook")
    parser.add_argument("--json", action="store_true", help="print JSON")
    columns = add_column_arguments(parser)
    columns.add_argument(
        "--ischemia", metavar="COLUMN", help="the column of ischemia labels, if not ISCHEMIA"
    )
    columns.add_argument("--zone", metavar="COLUMN", help="the column of AHA segments, if not ZONE")
    columns.add_argument("--target", metavar="COLUMN", help="read any table with this target, as select does")


def run(args: argparse.Namespace) -> int:
    if args.target and (args.ischemia or args.zone):
        raise InputError(f"--target {args.target} cannot be combined with --ischemia or --zone. Remove one.")

    from ..study.reading import open_raw_table, parse_study, parse_table
    from ..study.summary import format_overview, summarize_reading

    label_names = [name for name in (args.target, args.ischemia, args.zone) if name]
    raw_table = open_raw_table(args.file, label_names, args.sheet)
    column_options = {"patient": args.patient, "ignore": args.ignore, "include": args.include}
    if args.target:
        result = parse_table(raw_table, args.target, **column_options)
    else:
        result = parse_study(raw_table, ischemia=args.ischemia, zone=args.zone, **column_options)
    summary = summarize_reading(result)
    if args.json:
        print(json.dumps(summary, indent=2))
        return 0

    for heading, text in format_overview(summary):
        print(f"{heading + ':':<17}{text}")
    if summary["classes"]:
        print(f"\n{summary['target']}")
    for class_name, row_count in summary["classes"].items():
        print(f"{row_count:>9,}  {class_name}")
    for message in summary["warnings"]:
        print(f"Warning: {message}")
    return 0
