"""Reproducers written from the driver calls of a real run."""
