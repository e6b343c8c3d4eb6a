"""The tables in `data/`: facts that others published, which our own tables are held to."""

import csv
from pathlib import Path


def published(name):
    with Path(__file__).with_name("data").joinpath(name).open(newline="") as file:
        return list(csv.DictReader(file))
