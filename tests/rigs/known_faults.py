"""Each rig's baseline, flakes and skips files. Each line is under the name of its fault."""

import lzma
import re
from pathlib import Path

FOLDER = Path(__file__).with_name("expected")
DOCS = Path(__file__).parents[2] / "docs"
PAGES = [(DOCS / it).read_text() for it in ("driver-faults.md", "development/rig-faults.md")]
_COST = re.compile(rb",cost=[^,\s]+")  # It is of the machine that measured it.


def files_of(rig_name):
    """Its fails file, and its flakes and skips files if it has them."""
    return {path.stem.rpartition("-")[2]: path for path in FOLDER.glob(f"{rig_name}-*.txt")}


def run_gated(request, rig_name, baseline_name, run_gpu):
    """`run_gpu(folder, *options)` under a full baseline, with the rig's lists laid over it."""
    folder, packed = request.getfixturevalue("tmp_path"), FOLDER / f"{baseline_name}.txt.xz"
    full, recording = folder / "baseline.txt", request.config.getoption("--record-baselines")
    if not recording:
        full.write_bytes(lzma.decompress(packed.read_bytes()))
    flags = {"fails": "--gpu-baseline", "flakes": "--gpu-flakes", "skips": "--gpu-skips"}
    lists = [f"{flags[kind]}={path}" for kind, path in files_of(rig_name).items()]
    run = run_gpu(folder, f"--gpu-{'save-' if recording else ''}baseline={full}", *lists)
    if recording and run.code == 0:
        packed.write_bytes(lzma.compress(_COST.sub(b"", full.read_bytes())))
    return run


def lines_by_fault(path):
    """Lines that come before any `# fault: NAME` are under None."""
    found, fault = {}, None
    for line in path.read_text().splitlines():
        if line.startswith("# fault: "):
            fault = line.removeprefix("# fault: ")
        elif line and not line.startswith("#"):
            found.setdefault(fault, []).append(line)
    return found


def documented():
    """The row of each fault on the manual's pages, by name."""
    rows = re.finditer(r"^\| `([\w-]+)` \|.*", "".join(PAGES), re.MULTILINE)
    return {row[1]: row[0] for row in rows}


def example_of(fault):
    """The first case in its row."""
    return re.findall(r"`([\w-]+/[^`]+)`", documented()[fault])[0]
