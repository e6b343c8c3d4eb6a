"""Each level's time, and how many of the catalogue's faults the quick level catches.

A fault is caught if a case fails with it and not without it. Those of dma-buf need a rig, and
those of cost a baseline, so they count only if the level has a case that the catalogue lists.
"""

import sys
import tempfile
from functools import cache

from measure import gpu_run

from pytest_gpuinterop.base.records import FAILING
from pytest_gpuinterop.emulator.faults import FAULTS
from pytest_gpuinterop.routes import BUILTIN_ROUTES
from pytest_gpuinterop.suite.matrix import cases

ROUTES = {route.name: route for route in BUILTIN_ROUTES}


def times():
    for heat in ("cold", "warm"):
        seconds = {}
        for level in ("smoke", "quick", "default"):
            with tempfile.TemporaryDirectory() as folder:
                caches = {"MESA_SHADER_CACHE_DIR": folder, "POCL_CACHE_DIR": folder}
                variables = caches if heat == "cold" else {}
                seconds[level] = gpu_run(f"--gpu-level={level}", environment=variables)[0].seconds
        shares = (
            f"{it} {each:.1f} s ({each / seconds['default']:.0%})" for it, each in seconds.items()
        )
        print(f"{heat}: {', '.join(shares)}")


@cache
def failures(route, *options):
    _, results = gpu_run("--gpu-level=quick", f"--gpu-route={route}", "--gpu-timeout=10", *options)
    closed = {name for name, each in results.run.routes.items() if not each.available}
    return closed | {case.id for case in results.cases if case.status in FAILING}


def is_caught(fault):
    if fault.route.startswith("dmabuf") or fault.cause.kind == "cost":
        return any(fault.cause_in(case.id) for case in cases(ROUTES[fault.route], "quick"))
    quirk = [f"--gpu-quirk={fault.quirk}"] if fault.quirk else []
    return bool(failures(fault.route, f"--gpu-fault={fault.name}") - failures(fault.route, *quirk))


def catches():
    missed = [name for name, fault in FAULTS.items() if not is_caught(fault)]
    print(f"quick catches {len(FAULTS) - len(missed)} of {len(FAULTS)}, and misses:", *missed)


if __name__ == "__main__":
    for measure in (times, catches):
        if measure.__name__ in (sys.argv[1:] or [measure.__name__]):
            measure()
