"""Sequences of legal operations, run against a model of what a route promises."""
