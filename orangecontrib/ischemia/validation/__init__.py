"""Validation of learners on unseen patients, and its report."""
