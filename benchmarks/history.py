"""`gpuinterop history` on a year of default runs, beside a program that only parses their lines."""

import os
import random
import sys
import tempfile
from dataclasses import replace
from datetime import date, timedelta
from pathlib import Path

from measure import child_memory, gpu_run, timed

from pytest_gpuinterop.results.file import to_line

NIGHTS = 365
PARSE_ONLY = """
import json, pathlib
for path in pathlib.Path().glob("*.jsonl"):
    for line in path.open():
        json.loads(line)
"""


def write_year(folder, results):
    """Copies of one real run. Each month breaks a format for ten days, and one case flakes."""
    chance = random.Random(0)
    passes = [case for case in results.cases if case.status == "pass"]
    formats, flaky = sorted({case.format for case in passes}), chance.choice(passes)
    lines = {case.id: to_line(case) for case in results.cases}
    for night in range(NIGHTS):
        month, day = divmod(night, 30)
        broken = [case for case in passes if day >= 20 and case.format == formats[month]]
        if chance.random() < 0.1:
            broken.append(flaky)
        crashes = {case.id: to_line(replace(case, status="crash")) for case in broken}
        started = f"{date(2026, 1, 1) + timedelta(night)}T02:00:00Z"
        run = replace(results.run, started=started, label=f"build {night}")
        text = "".join([to_line(run), *(lines | crashes).values(), to_line(results.end)])
        (folder / f"{night}.jsonl").write_text(text)


def report(name, folder, *arguments):
    peaks = []
    run = timed(
        [sys.executable, *arguments],
        folder,
        watch=lambda _: peaks.append(child_memory(os.getpid())),
    )
    print(f"{name}: {run.seconds:.1f} s, at most {max(peak for _, peak in peaks) >> 20} MiB")
    return run.output


def main():
    _, results = gpu_run()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_year(folder, results)
        size = sum(path.stat().st_size for path in folder.iterdir())
        print(f"{NIGHTS} runs of {len(results.cases)} cases, {size / (1 << 30):.1f} GiB")
        report("json.loads of each line", folder, "-c", PARSE_ONLY)
        print(report("history", folder, "-m", "pytest_gpuinterop", "history", ".").split("\n")[0])


if __name__ == "__main__":
    main()
