"""Telling a run's failures as the few faults that they amount to. It loads no driver."""
