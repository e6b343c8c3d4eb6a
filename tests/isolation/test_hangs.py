from pytest_gpuinterop.isolation.hangs import Hangs
from pytest_gpuinterop.routes import CLGLRoute
from pytest_gpuinterop.suite.matrix import cases

CASES = cases(CLGLRoute, "default")


def play(hangs_on, excused=lambda case_id: False):
    """The cases that hung, and those that were taken to."""
    hangs, hung, guessed = Hangs(excused), [], []
    for case in CASES:
        if hangs.witnesses(case):
            guessed.append(case)
        elif hangs_on(case):
            hung.append(case)
            hangs.note_hang(case)
        else:
            hangs.note_finished(case)
    return hung, guessed


def test_the_format_that_scenarios_use_costs_no_more_than_another():
    hung, guessed = play(lambda case: case.spec.format.name == "rgba8")
    assert len(hung) <= 7
    assert {case.format for case in guessed} == {"rgba8", "scenario"}


def test_a_hang_in_one_direction_leaves_the_other_running():
    def hangs_on(case):
        return case.format == "r8" and not case.writer.at_home

    hung, guessed = play(hangs_on)
    assert len(hung) <= 7
    assert guessed
    assert all(map(hangs_on, guessed))


def test_known_hangs_are_no_ground_for_failing_another_case():
    known = [case for case in CASES if case.format == "r8"][::7]
    known += CASES[:2]
    _, guessed = play(known.__contains__, {case.id for case in known}.__contains__)
    assert all(case in known for case in guessed)
