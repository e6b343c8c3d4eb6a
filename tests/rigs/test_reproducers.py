"""Each documented fault has a reproducer that fails on its driver, and passes on a sound one."""

import os
import re
import subprocess
import sys
from dataclasses import dataclass

import pytest

from pytest_gpuinterop.emulator import emulation_environment
from pytest_gpuinterop.emulator.faults import NVIDIA_FAULTS
from tests.rigs.known_faults import documented, example_of
from tests.rigs.stacks import (
    ANGLE,
    DEBIAN_12,
    DMA_BUF,
    RUSTICL,
    ZINK_LAVAPIPE,
    ZINK_SWIFTSHADER,
    Rig,
)

OLD_ZINK = Rig(DEBIAN_12.name, None, ZINK_SWIFTSHADER.variables)
SCRIBBLING = "MALLOC_PERTURB_=165"  # Freed memory is overwritten, so using it crashes.
BEFORE_A_FREED_BARRIER = (
    "egl-image/r16_snorm/2d/gles.draw-to-gl.download/wide",
    "egl-image/r16_snorm/2d/gl.upload-to-gl2.download/reused",
    "egl-image/r16_snorm/2d/gl.upload-to-gl2.sample/reused",
    "egl-image/r16_snorm/2d/gl2.upload-to-gl.download/reused",
    "egl-image/r16ui/2d/gl.clear-to-gl2.download",
    "egl-image/r16ui/2d/gl.image-to-gl2.download",
    "egl-image/r16ui/2d/gl2.upload-to-gl.download",
    "egl-image/r16ui/2d/gl2.draw-to-gl.download",
    "egl-image/r16ui/2d/gl2.upload-to-gl.sample",
)
_AT_ONCE = 4  # More programs than cores, since a race needs a thread to be put off.


@dataclass
class Shown:
    """Where a fault shows, and where it does not."""

    faulty: Rig
    sound: Rig | None = None  # None if no other rig can run the program without the fault.
    variables: tuple[str, ...] = ()
    cases: tuple[str, ...] = ()  # By default the first in its row.
    by_chance: bool = False  # These take many runs, and are left out of CI.


def each(names, *shown, **named):
    return dict.fromkeys(names.split(), Shown(*shown, **named))


SHOWN = {
    **each("layer-pitch buffer-image-width fences-kept other-queue-hangs", RUSTICL, DEBIAN_12),
    **each("incomplete-accepted declined-as-out-of-memory", RUSTICL, DEBIAN_12),
    **each("buffer-replaced buffer-image-copy map-pitch-zero", RUSTICL, DEBIAN_12, by_chance=True),
    **each("opaque-dma-buf", RUSTICL, ZINK_LAVAPIPE),
    **each("offset-ignored small-memory-code late-tiling-code", DEBIAN_12),
    **each("level-ignored buffer-image-to-buffer", DEBIAN_12),
    **each("exact-fit-refused", DEBIAN_12, ZINK_SWIFTSHADER),
    **each("mutable-not-shared", DEBIAN_12, ZINK_LAVAPIPE),
    **each("one-channel-half", DEBIAN_12, RUSTICL),
    **each("wait-ignored", OLD_ZINK, ZINK_SWIFTSHADER, by_chance=True),
    **each("scissored-clear", ZINK_LAVAPIPE),
    **each("image-reallocated resolve-misplaced", ZINK_LAVAPIPE, DEBIAN_12),
    **each("cube-resampled linear-refused", ZINK_SWIFTSHADER, DEBIAN_12),
    **each("cube-layers wait-not-submitted no-transform-feedback", ZINK_SWIFTSHADER),
    **each("upload-does-not-wait rg32-sampling", ZINK_SWIFTSHADER, by_chance=True),
    **each("memory-planes-confused unaligned-rows", DMA_BUF),
    **each("angle-no-storage angle-offset-ignored angle-storage-unchecked angle-no-uuids", ANGLE),
    **each("angle-image-respecified angle-cube-image angle-base-level", ANGLE),
    **each("angle-level-code angle-context-leak", ANGLE),
    "context-freed": Shown(ZINK_SWIFTSHADER, DEBIAN_12, (SCRIBBLING, "REPEAT=50"), by_chance=True),
    "freed-barrier": Shown(
        ZINK_SWIFTSHADER, DEBIAN_12, (SCRIBBLING,), BEFORE_A_FREED_BARRIER, by_chance=True
    ),
    "early-finish": Shown(
        ZINK_LAVAPIPE, DEBIAN_12, ("ZINK_DEBUG=", "REPEAT=100000"), by_chance=True
    ),
}


def test_every_documented_fault_is_here():
    in_tests_of_wine = {"chroma-drawn-to-luma", "wine-window-leak"}
    needs_two_threads = {"flushsync-threads"}  # A reproducer's threads take turns.
    on_hardware = {fault.name for fault in NVIDIA_FAULTS}
    assert SHOWN.keys() | in_tests_of_wine | needs_two_threads | on_hardware == documented().keys()


def start_on(rig, folder, *words):
    variables = emulation_environment({}) if rig is DEBIAN_12 else {}
    command = rig.command("env", *map("=".join, variables.items()), *words)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    return subprocess.Popen(command, cwd=folder, **pipes)


def verdicts(rig, folder, shown):
    """The exit status and the output of each run of one round."""
    count = _AT_ONCE if shown.by_chance else 1
    runs = [start_on(rig, folder, *shown.variables, "./bug") for _ in range(count)]
    return {output: run.returncode for run in runs for output in run.communicate()[:1]}


def case_of(name, shown):
    set_up = "repro-wide" if shown.by_chance else shown.faulty.name
    return pytest.param(name, marks=pytest.mark.slow_setup(set_up))


def record_and_run(folder, name):
    """What `verdicts` gives, or what `repro` said if a damaged heap kept it from recording."""
    shown = SHOWN[name]
    cases = shown.cases or [example_of(name)]
    repro = (sys.executable, "-m", "pytest_gpuinterop", "repro", "--timeout=10", "--file=bug.c")
    written, _ = start_on(shown.faulty, folder, *repro, *cases).communicate()
    if "Recorded on this machine" not in written:
        return {written: None}
    [build] = re.findall(r"(?m)^  cc .*", written)
    subprocess.run(
        f"{build} -DTIMEOUT=10",
        shell=True,
        cwd=folder,
        check=True,
        env=os.environ | {"EGL_DIR": shown.faulty.variables.get("EGL_DIR", "")},
    )
    return verdicts(shown.faulty, folder, shown)


@pytest.mark.parametrize("name", [case_of(*item) for item in SHOWN.items()])
def test_a_faults_reproducer(tmp_path, name):
    shown = SHOWN[name]
    for _ in range(10 if shown.by_chance else 2):
        if 1 in (found := record_and_run(tmp_path, name)).values():
            break
    assert any(code == 1 and "FAIL" in output for output, code in found.items()), found
    if shown.sound:
        found = verdicts(shown.sound, tmp_path, shown)
        assert set(found.values()) == {0}, found
