import pytest

from pytest_gpuinterop.runner.route_runner import fewest_needed

EARLIER = [f"case {number}" for number in range(100)]


@pytest.mark.parametrize("culprits", [["case 99"], ["case 0"], ["case 93", "case 97"]])
def test_the_needed_cases_are_found_in_their_order(culprits):
    assert fewest_needed(EARLIER, lambda cases: set(culprits) <= set(cases), 600) == culprits


def test_a_death_that_never_repeats_names_no_case():
    assert fewest_needed(EARLIER, lambda cases: False, 600) == []


def test_the_search_ends_on_a_list_that_still_dies():
    tried = []

    def dies_after(cases):
        tried.append(cases)
        return len(cases) >= 70

    assert len(fewest_needed(EARLIER, dies_after, 600)) >= 70
    assert len(tried) <= 24
