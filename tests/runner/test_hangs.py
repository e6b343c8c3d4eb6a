from pytest_gpuinterop.routes import CLGLRoute
from pytest_gpuinterop.runner.hangs import Hangs
from pytest_gpuinterop.suite.matrix import cases

CASES = cases(CLGLRoute, "default")


def play(hangs_on, excused=lambda case_id: False):
    """The cases that hung for a whole time limit, and those that got a short one."""
    hangs, hung, hurried = Hangs(excused), [], []
    for case in CASES:
        if hangs.limit_for(case, 60) < 60:
            hurried.append(case)
        elif hangs_on(case):
            hung.append(case)
        if hangs_on(case):
            hangs.note_hang(case)
        else:
            hangs.note_finished(case, 0.01)
    return hung, hurried


def test_a_format_that_hangs_takes_few_whole_limits():
    hung, hurried = play(lambda case: case.format == "rgba8")
    assert len(hung) <= 7
    assert {case.format for case in hurried} == {"rgba8"}


def test_slow_scenarios_say_nothing_of_other_cases():
    assert play(lambda case: case.target.startswith("leak."))[1] == []


def test_a_hang_in_one_direction_leaves_the_other_its_time():
    def hangs_on(case):
        return case.format == "r8" and not case.writer.at_home

    hung, hurried = play(hangs_on)
    assert len(hung) <= 7
    assert hurried
    assert all(map(hangs_on, hurried))


def test_known_hangs_are_no_ground_for_hurrying_another_case():
    known = [case for case in CASES if case.format == "r8"][::7]
    known += CASES[:2]
    _, hurried = play(known.__contains__, {case.id for case in known}.__contains__)
    assert all(case in known for case in hurried)


def test_a_short_limit_leaves_room_for_the_slowest_case_so_far():
    hangs = Hangs(lambda case_id: False)
    hangs.note_finished(CASES[-1]._replace(scenario=None), 5)
    for case in CASES[:2]:
        hangs.note_hang(case)
    assert hangs.limit_for(CASES[1], 60) == 20
