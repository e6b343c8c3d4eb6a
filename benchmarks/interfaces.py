"""What users wait for, each beside its yardstick, warm and as the median of runs taken in turn."""

import sys
import tempfile
from pathlib import Path

from measure import ONLY_OURS, PYTEST, timed

RUNS = 3
GPU = (*PYTEST, "--gpu", "--gpu-emulate")
COMMAND = (sys.executable, "-m", "pytest_gpuinterop")
ROUTES = "--gpu-route=cl-gl,vk-gl,egl-image"
CASE = "--gpu-case=vk-gl/rgba8/2d/gl.upload-to-vk.copy"
EVERY_PLUGIN = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "", "PYTEST_PLUGINS": ""}
TESTS = 200
OWN_TESTS = """
import pytest

@pytest.mark.parametrize("n", range({count}))
def test_texture(vk_gl_texture, n):
    texture = vk_gl_texture("rgba8", (16, 16))
    with texture.acquired():
        pass
"""
# Every image that OpenCL writes then arrives upside down.
A_QUARTER_FAILS = {"GPUINTEROP_FAULT": "route=cl-gl step=release effect=flip-rows value=0"}


def in_turn(folder, *commands):
    """Each is a command, or a command and variables. It gives the median `Timed` of each."""
    jobs = [each if isinstance(each[-1], dict) else (*each, {}) for each in commands]
    rounds = [
        [timed(job[:-1], folder, ONLY_OURS | job[-1]) for job in jobs] for _ in range(RUNS + 1)
    ]
    return [
        sorted(runs[1:], key=lambda run: run.seconds)[RUNS // 2]
        for runs in zip(*rounds, strict=True)
    ]


def last_line(run):
    return run.output.strip().splitlines()[-1]


def own_tests(folder):
    for name, count in (("test_one.py", 1), ("test_many.py", TESTS + 1)):
        (folder / name).write_text(OWN_TESTS.format(count=count))
    for options in ((), ("--gpu-isolate",)):
        commands = ((*PYTEST, "--gpu", *options, it) for it in ("test_one.py", "test_many.py"))
        one, many = in_turn(folder, *commands)
        each = (many.seconds - one.seconds) / TESTS
        print(f"an own test {' '.join(options)}: {each * 1000:.0f} ms ({last_line(many)})")


def commands(folder):
    for words in (("doctor",), ("formats",), ("formats", "--verify")):
        [run] = in_turn(folder, (*COMMAND, *words))
        print(f"{' '.join(words)}: {run.seconds:.1f} s")


def one_case(folder):
    timed((*GPU, "--gpu-route=vk-gl", "--gpu-save-baseline=new.txt"), folder, ONLY_OURS)
    lines = (folder / "new.txt").read_text().splitlines()
    kept = [it for it in lines[1:] if not it.startswith(("# gpuinterop-scope", "# gpuinterop-end"))]
    old = ["# gpuinterop-baseline format=2 release=0.5.0", *kept, "# gpuinterop-end"]
    (folder / "old.txt").write_text("\n".join(old) + "\n")
    plain = (*PYTEST, "--gpu", CASE)
    for name, run in zip(
        ("alone", "with a baseline", "with one of 0.5.0"),
        in_turn(folder, plain, *((*plain, f"--gpu-baseline={it}.txt") for it in ("new", "old"))),
        strict=True,
    ):
        print(f"one case {name}: {run.seconds:.2f} s ({last_line(run)})")


def workers(folder):
    serial, two = in_turn(folder, (*GPU, ROUTES, EVERY_PLUGIN), (*GPU, ROUTES, "-n2", EVERY_PLUGIN))
    print(f"-n2: {two.seconds:.1f} s, {two.seconds / serial.seconds:.2f} times a serial run")
    print(f"  {last_line(two)}")


def failures(folder):
    command = (*GPU, "--gpu-route=cl-gl")
    clean, failing, stopped = in_turn(
        folder, command, (*command, A_QUARTER_FAILS), (*GPU, "-x", "--gpu-fault=vk-blit-flipped")
    )
    print(f"{last_line(failing)}: {failing.seconds / clean.seconds:.2f} times {last_line(clean)}")
    print(f"-x on every route: {stopped.seconds:.1f} s ({last_line(stopped)})")


if __name__ == "__main__":
    for measure in (own_tests, commands, one_case, workers, failures):
        if measure.__name__ in (sys.argv[1:] or [measure.__name__]):
            with tempfile.TemporaryDirectory() as name:
                measure(Path(name))
