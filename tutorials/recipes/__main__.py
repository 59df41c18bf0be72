"""Write the example workflows from their recipes."""

import argparse
from pathlib import Path

from ...widgets.headless.application import start_headless_application
from . import find_recipes
from .results import attach_results, compute_results, read_stored_results

start_headless_application()
recipes = find_recipes()
parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("names", nargs="*", default=list(recipes), help=f"of {', '.join(recipes)} (default: all)")
parser.add_argument("--compute", action="store_true", help="recompute the stored results")
args = parser.parse_args()
for name in args.names:
    workflow = recipes[name]()
    path = Path(__file__).parents[1] / workflow.file_name
    if workflow.stores_results:
        attach_results(
            workflow,
            compute_results(workflow) if args.compute or not path.exists() else read_stored_results(path),
        )
    path.write_bytes(workflow.to_bytes())
    print(path)
