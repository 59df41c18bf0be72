"""Learners whose models a person can read."""
