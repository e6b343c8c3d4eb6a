"""Serial, parallel, remote, sharded and shuffled runs give the same verdicts."""

import subprocess
import sys

import pytest

from tests.session.ids import SMOKE
from tests.support import RESULTS, run_gpu

# A worker for `--tx socket=`: it listens on a free loopback port, and serves one run.
SOCKET_WORKER = """
import socket
from execnet.gateway_base import get_execmodel
from execnet.script import socketserver

listener = socket.create_server(("127.0.0.1", 0))
print(listener.getsockname()[1], flush=True)
socketserver.execmodel = get_execmodel("main_thread_only")
socketserver.exec_from_one_connection(listener)
"""


def verdicts(*runs):
    return sorted(
        (case.id, case.status, case.blame, case.gate, case.outcome, case.rerun)
        for run in runs
        for case in run.results.cases
    )


def test_every_way_to_run_gives_the_same_verdicts(project):
    project.misbehave({"r8/2d": "refuse"})
    project.gpu(*SMOKE, "--gpu-save-baseline=base.txt")
    project.misbehave({"r8/2d": "refuse", "rgba32ui/2d": "mismatch", "rgba8/2d": "decline"})
    gated = (*SMOKE, "--gpu-baseline=base.txt")
    serial = project.gpu(*gated)
    expected, selection = verdicts(serial), serial.results.run.selection
    assert {outcome for *_, outcome, _ in expected} == {"passed", "failed", "xfailed"}

    parallel = run_gpu(project.folder, *gated, "-n2", "-v")
    assert (parallel.code, verdicts(parallel)) == (1, expected)
    assert parallel.results.complete
    assert "WorkStealingScheduling" in parallel.output
    assert "Acme" in parallel.output

    shards = []
    for shard in ("1/2", "2/2"):
        run = project.gpu(*gated, f"--gpu-shard={shard}", "--random-order-bucket=global")
        assert run.results.run.selection == selection
        shards += verdicts(run)
    assert sorted(shards) == expected

    (project.folder / RESULTS).unlink()
    assert not project.gpu(*gated, "--gpu-resume", "-x").results.complete
    resumed = project.gpu(*gated, "--gpu-resume")
    assert (resumed.code, verdicts(resumed)) == (1, expected)


def test_workers_with_different_drivers_fail_the_run_and_are_not_mixed(project):
    workers = ("--tx=popen", "--tx=popen//env:FAKE_VENDOR=Other", "--dist=worksteal")
    run = run_gpu(project.folder, *SMOKE, *workers)
    assert (run.code, run.output.count("Workers have different drivers")) == (1, 1)
    assert 0 < len(run.cases) < run.results.run.selected


def test_devices_are_spread_over_workers(project):
    run = run_gpu(project.folder, *SMOKE, "-n2", "--gpu-device=0,No Such GPU")
    assert run.code == 1
    assert "Workers have different drivers" in run.output
    assert "Why: EGL has no device 'no such gpu'" in run.output


@pytest.fixture
def socket_workers(tmp_path):
    folders = [tmp_path / name for name in ("one", "two")]
    servers = []
    for folder in folders:
        folder.mkdir()
        command = [sys.executable, "-c", SOCKET_WORKER]
        servers.append(subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True))
    yield [f"--tx=socket=127.0.0.1:{server.stdout.readline().strip()}" for server in servers]
    for server in servers:
        server.kill()
        server.communicate()


def test_remote_workers_need_none_of_the_controllers_files(tmp_path, socket_workers):
    skipped = "egl-image/r8/2d/gl.upload-to-gl2.download"
    known = "egl-image/rgba8/2d/gl.upload-to-gl2.download"
    folder = tmp_path / "controller"
    folder.mkdir()
    (folder / "skips.txt").write_text(skipped)
    (folder / "fails.txt").write_text(f"{known},Fail")
    run = run_gpu(
        folder,
        *socket_workers,
        "--dist=worksteal",
        "--gpu-route=egl-image",
        "--gpu-level=smoke",
        "--gpu-skips=skips.txt",
        "--gpu-baseline=fails.txt",
    )
    assert (run.code, run.results.complete) == (0, True)
    assert skipped not in run.cases
    assert (run.cases[known].gate, run.cases[known].rerun) == ("fixed", "pass")
    assert [path.parent for path in tmp_path.glob("*/results.jsonl*")] == [folder]
