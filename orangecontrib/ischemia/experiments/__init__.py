"""Test curves, subset curves, layout comparisons and stored searches."""
