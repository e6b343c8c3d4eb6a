"""Ratios, words and noise, from made-up rounds."""

import os

import pytest

from pytest_gpuinterop.suite import timing
from pytest_gpuinterop.suite.timing import Timing

CONTROLS = {"small": "alone"}


def test_a_machine_that_changes_speed_changes_no_ratio():
    cost = Timing({"small": [2, 6, 2, 6, 50], "alone": [1, 3, 1, 3, 1]}, CONTROLS).cost()
    assert (cost.ratios, cost.noise) == ({"small": 2}, "")


def test_rounds_that_disagree_are_noisy():
    cost = Timing({"small": [2, 9, 3, 20], "alone": [1] * 4}, CONTROLS).cost()
    assert "noisy, since its rounds disagree" in str(cost)


@pytest.mark.parametrize(
    ("small", "large", "crowded", "word"),
    [
        (100, 105, False, "zero-copy"),
        (100, 200, False, "copies"),
        (100, 145, False, ""),
        (1000, 1100, False, ""),  # A copy would hide in the doubt.
        (100, 200, True, ""),
        (100, 900, True, "copies"),
    ],
)
def test_the_word_for_growth(small, large, crowded, word):
    rounds = {"small": [small] * 4, "large": [large] * 4, "a copy": [100] * 4}
    assert Timing(rounds, {}, crowded).growth("small", "large")[0] == word


@pytest.mark.parametrize(("others", "crowded"), [(0, False), (3, False), (4, True)])
def test_other_threads_that_want_half_of_the_cores_make_it_noisy(
    tmp_path, monkeypatch, others, crowded
):
    (load := tmp_path / "loadavg").write_text(f"0.10 0.20 0.30 {others + 1}/200 999\n")
    monkeypatch.setattr(timing, "_LOAD", load)
    monkeypatch.setattr(os, "cpu_count", lambda: 8)
    cost = timing.in_turn({"small": list, "alone": list}, CONTROLS).cost()
    assert ("other processes" in cost.noise) == crowded
