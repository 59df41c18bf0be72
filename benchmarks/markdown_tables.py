"""Prints a benchmark's results as a Markdown table."""


def print_header(title, *column_names):
    print(f"\n{title}\n\n| {' | '.join(column_names)} |\n|{'---|' * len(column_names)}")


def print_row(*cells):
    """Floats are printed with three decimals."""
    texts = [f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in cells]
    print(f"| {' | '.join(texts)} |", flush=True)
