"""Telling a run's failures as the few faults that they amount to, from the records alone."""
