"""Splits, leak checks, and fitting a user's learner."""
