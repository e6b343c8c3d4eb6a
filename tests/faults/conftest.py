from functools import cache

import pytest
from filelock import FileLock

from tests.coverage.traces import judged_calls
from tests.faults.proof import run_emulated


@pytest.fixture(scope="session")
def sound_run(tmp_path_factory, worker_id):
    """The folder with a route's results and calls, with no fault on. One worker runs it for all."""
    own = tmp_path_factory.getbasetemp()

    @cache
    def of_route(route):
        folder = (own if worker_id == "master" else own.parent) / f"sound-{route}"
        with FileLock(f"{folder}.lock"):
            if not folder.exists():
                folder.mkdir()
                run = run_emulated(folder, route, "--gpu-trace=trace")
                (folder / "calls").write_text(judged_calls(folder / "trace", run.results))
        return folder

    return of_route
