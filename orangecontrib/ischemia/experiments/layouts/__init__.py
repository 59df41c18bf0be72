"""Comparison of electrode layouts on unseen patients."""
