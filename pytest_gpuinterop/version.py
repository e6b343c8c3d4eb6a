"""This package's version. Baselines and results files record it."""

VERSION = "0.6.0"
