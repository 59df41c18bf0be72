"""Make the widgets' help pictures.

Each scene is a module in this folder whose ``scene()`` returns a widget filled with an example.
Install a font such as Symbola first, for the boxed letters in the status bar.
"""

import argparse
import runpy
from pathlib import Path

from orangecontrib.ischemia.widgets.headless.application import (
    is_busy,
    show_offscreen,
    start_headless_application,
    use_dark_theme,
    wait_while,
)

HERE = Path(__file__).parent
SCENES = sorted({path.stem for path in HERE.glob("*.py")} - {"make", "canvas"})


def save_scene(name: str, path: Path) -> None:
    widget = runpy.run_path(str(HERE / f"{name}.py"))["scene"]()
    show_offscreen(widget)
    wait_while(lambda: is_busy(widget))
    widget.grab().save(str(path))
    print(f"{path}: {widget.width()} x {widget.height()}")
    widget.onDeleteWidget()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=SCENES, help=f"any of {', '.join(SCENES)} (default: all)")
    parser.add_argument("--dark", action="store_true", help="use the dark theme, and write NAME-dark.png")
    parser.add_argument("--out", type=Path, default=HERE.parents[1] / "widgets" / "help" / "images")
    args = parser.parse_args()
    start_headless_application()
    if args.dark:
        use_dark_theme()
    args.out.mkdir(parents=True, exist_ok=True)
    for name in args.names:
        save_scene(name, args.out / f"{name}{'-dark' if args.dark else ''}.png")


if __name__ == "__main__":
    main()
