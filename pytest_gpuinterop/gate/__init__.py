"""Baselines and the other lists, what a run owes, and the verdict on it."""
