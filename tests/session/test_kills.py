"""`kill -9` at random moments of a run that fails on its last format."""

import random

import pytest

from tests.support import RESULTS, start_pytest, wait_until

SELECTION = ("--gpu-route=fake", "--gpu-format=r8,rg8,rgba32ui", "--gpu-target=2d")
KILLS = 4


def verdicts(cases):
    return {case.id: (case.status, case.blame) for case in cases}


@pytest.mark.parametrize("options", [(), ("-n2",)], ids=["serial", "two-workers"])
def test_a_run_that_is_killed_again_and_again_keeps_its_records_and_never_passes(project, options):
    project.misbehave({"rgba32ui/*": "mismatch"})
    sound = project.gpu(*SELECTION)
    expected, path = verdicts(sound.results.cases), project.folder / RESULTS
    # Each kill comes when the file has grown this far. The last leaves work to do.
    sizes = sorted(random.Random(0).sample(range(1, path.stat().st_size // 2), KILLS))
    path.unlink()
    command = ("--gpu", f"--gpu-results={RESULTS}", "--gpu-resume", *SELECTION, *options)

    kept = {}
    for size in sizes:
        process = start_pytest(project.folder, *command)
        wait_until(lambda size=size: path.exists() and path.stat().st_size >= size)
        process.kill()
        process.communicate()
        results = sound.results  # It reads the file anew.
        assert not results.passed
        assert kept.items() <= verdicts(results.cases).items()
        kept = verdicts(results.cases)

    last = start_pytest(project.folder, *command)
    last.communicate()
    final = verdicts(sound.results.cases)
    assert (last.returncode, sound.results.complete, final.keys()) == (1, True, expected.keys())
    assert kept
    assert kept.items() <= final.items()
    interrupted = dict(final.items() - expected.items())
    assert set(interrupted.values()) <= {("crash", "unknown")}
    assert len(interrupted) <= KILLS * (2 if options else 1)
