"""`--against` and `--from`, on made-up listings."""

import csv
import io
import json
import re
from pathlib import Path

import pytest

from pytest_gpuinterop.capabilities.listing import Entry, Sharing
from pytest_gpuinterop.capabilities.saved import LARGEST_FILE
from tests.capabilities.running import BOTH, R8, RGBA8, device, flowing, saved
from tests.cli.running import gpuinterop

SOFT = device("llvmpipe", vendor="Mesa", software=True)
INTEL = device("Arc A380", vendor="Intel")


def entry(**fields):
    return Entry(RGBA8, {"2d": BOTH}, **fields)


def shared(works):
    return entry(shared=[Sharing("cl-gl", "rgba8", works)])


@pytest.fixture
def against(tmp_path):
    def run(before, now, *options, kind="json"):
        old = saved(tmp_path / "old.json", *before)
        if kind == "csv":
            gpuinterop(tmp_path, "formats", f"--from={old}", f"--file={tmp_path / 'old.csv'}")
        new = saved(tmp_path / "new.json", *now)
        old = old.with_suffix(f".{kind}")
        return gpuinterop(tmp_path, "formats", f"--from={new}", f"--against={old}", *options)

    return run


@pytest.mark.parametrize("kind", ["json", "csv"])
@pytest.mark.parametrize(
    ("before", "now", "said"),
    [
        ([device()], [device(formats=[RGBA8])], "R/UNORM_INT8 — not listed"),
        ([device()], [device(formats=[R8, entry()])], "not listed for 3d: read-only write-only"),
        ([device(), INTEL], [INTEL], "Radeon 780M the device is gone"),
        ([device(), device()], [device()], "the device is gone"),
        ([device(), SOFT], [SOFT], "Radeon 780M the device is gone"),
        ([device(), device(api="vulkan")], [device()], "Vulkan on Radeon 780M the device is gone"),
        ([device()], [SOFT], "llvmpipe, which is software, answered in its place"),
        ([device()], [device(emulated=True)], "which is emulated"),
        ([device(formats=[entry(alone="yes")])], [device(formats=[entry(alone="no")])], "alone"),
        ([device(formats=[shared("yes")])], [device(formats=[shared("declined")])], "on cl-gl"),
        ([device(formats=[shared("yes")])], [device(formats=[shared("partly")])], "on cl-gl"),
        (
            [device(formats=[shared("yes")])],
            [device(), device(api="cuda", formats=[shared("yes")])],
            "the results have nothing from cl-gl",
        ),
        ([device(formats=[])], [device()], "Nothing could be compared"),
    ],
)
def test_losses(against, before, now, said, kind):
    ran = against(before, now, kind=kind)
    assert ran.code == 1
    assert said in flowing(ran.out)


@pytest.mark.parametrize("kind", ["json", "csv"])
@pytest.mark.parametrize(
    ("before", "now"),
    [
        ([device(formats=[R8])], [device(version="3.1")]),
        ([device(), device("Vega", [R8])], [device("Vega", [R8]), device()]),
        (
            [device(uuid="1"), device(formats=[R8], uuid="2")],
            [device(formats=[R8], uuid="2"), device(uuid="1")],
        ),
        (
            [device("Vega (LLVM 15)"), device("Navi", [R8])],
            [device("Navi", [R8]), device("Vega (LLVM 20)")],
        ),
        ([device()], [SOFT, INTEL]),
        ([device(formats=[entry(alone="no")])], [device(formats=[entry(alone="no")])]),
    ],
)
def test_not_losses(against, before, now, kind):
    ran = against(before, now, kind=kind)
    assert ran.code == 0, ran.out


def test_it_says_when_only_claims_were_compared(against):
    ran = against([device(formats=[entry(alone="yes")])], [device()])
    assert ran.code == 0
    assert "only the claims of 1 format" in flowing(ran.out)


def test_a_selection_narrows_both_sides(against):
    before, now = [device(), device(api="vulkan")], [device(formats=[RGBA8])]
    assert against(before, now, "--api=opencl", "--format=rgba8").code == 0
    assert against(before, now, "--api=opencl", "--format=r8").code == 1


@pytest.mark.parametrize("form", ["json", "csv", "markdown", "html"])
def test_every_form_tells_of_a_loss(against, form):
    ran = against([device()], [device(formats=[RGBA8])], f"--output={form}")
    assert ran.code == 1
    assert "not listed" in ran.out + ran.err


def test_references(tmp_path):
    def code(source, reference):
        return gpuinterop(tmp_path, "formats", f"--from={source}", f"--against={reference}").code

    assert code("nvidia-2010", "AMD-2010") == 0
    assert code("amd-2010", "nvidia-2010") == 1
    assert code("opencl-2.0", "opencl-1.2") == 0
    assert code("opencl-3.0", "opencl-2.0") == 1
    assert code("vulkan-1.1", "opencl-3.0") == 1


def test_a_device_is_held_to_its_own_minimum(tmp_path):
    path = saved(tmp_path / "a.json", device(formats=[Entry(R8, minimum={"2d": BOTH})]))
    ran = gpuinterop(tmp_path, "formats", f"--from={path}", "--against=minimum")
    assert ran.code == 1
    assert "required but not claimed: R/UNORM_INT8" in flowing(ran.out)


def rewritten(text, order=list, **dialect):
    buffer = io.StringIO()
    csv.writer(buffer, **dialect).writerows(map(order, csv.reader(io.StringIO(text))))
    return buffer.getvalue()


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: "\ufeff" + rewritten(text, delimiter=";"),
        lambda text: rewritten(text, delimiter="\t", quoting=csv.QUOTE_ALL),
        lambda text: rewritten(text, order=reversed),
        lambda text: f"Formats of March,,\n\n{text}\n,,,\n",
        str.upper,
        str.lower,
    ],
)
def test_a_csv_that_a_spreadsheet_saved_again(tmp_path, resave):
    whole = saved(tmp_path / "whole.json", device("=Radeon, 780M"))
    less = saved(tmp_path / "less.json", device("=Radeon, 780M", [R8]))
    path = tmp_path / "old.csv"
    path.write_text(resave(gpuinterop(tmp_path, "formats", "--from", whole, "--output=csv").out))
    assert gpuinterop(tmp_path, "formats", "--from", whole, "--against", path).code == 0
    assert gpuinterop(tmp_path, "formats", "--from", less, "--against", path).code == 1


def listing(**changes):
    return json.dumps({"type": "formats", "version": 1} | changes).encode()


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (b"", "no line has the columns"),
        (listing()[:-3], "is not a listing"),
        (listing(), "lists no device"),
        (listing(version=2), "it has version 2"),
        (listing(devices=[{"api": "opencl"}]), "missing required field `vendor`"),
        (listing(devices={}), "Expected `array`, got `object` - at `$.devices`"),
        (listing(devices=[1]), "got `int` - at `$.devices[0]`"),
        (b'{"type": "run"}\n{"type": "case"}\n', "belongs after --results"),
        (b"[" * 100_000, "is not a listing"),
        ("api,device".encode("utf-16"), "UTF-16"),
        (
            b"api,device,format,claims\nmetal,M1,x,2d: a\n",
            "on line 2, api: nothing matches 'metal'",
        ),
        (b"api,device,format,claims\nopencl,M1,x,yes\n", "on line 2, 'yes' does not read like"),
        (b" " * (LARGEST_FILE + 1), "over the limit"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_listing_is_refused(tmp_path, content, said):
    (tmp_path / "old").write_bytes(content)
    ran = gpuinterop(tmp_path, "formats", "--against", tmp_path / "old")
    assert (ran.code, ran.out) == (4, "")
    assert said in ran.err


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ("--against=nvidia", "nor one of"),
        ("--api=metal", "The choices are opengl"),
        ("--map --verify", "needs no driver"),
        ("--map --format=rgba61f", "Try rgba"),
        ("--map --format=json", "use --output"),
        ("--from=amd-2010 --verify", "needs the drivers"),
        ("--against=amd-2010 --api=vulkan", "which --api omits"),
        ("--timeout=nan", "seconds above 0"),
    ],
)
def test_wrong_options(tmp_path, options, said):
    ran = gpuinterop(tmp_path, "formats", *options.split())
    assert ran.code == 4
    assert said in ran.err


def test_the_listing_compared_with_is_not_overwritten(tmp_path):
    path = saved(tmp_path / "old.json", device())
    before = path.read_text()
    ran = gpuinterop(tmp_path, "formats", "--from=amd-2010", "--against", path, "--file", path)
    assert (ran.code, path.read_text()) == (4, before)


@pytest.mark.parametrize("kind", ["json", "csv"])
def test_a_listing_of_the_first_release_opens_whole(tmp_path, kind):
    stored = Path(__file__).parent / "data" / f"v1-listing.{kind}"
    again = gpuinterop(tmp_path, "formats", f"--from={stored}", f"--output={kind}")
    # That release had no costs, which come last.
    without_costs = re.sub(r"(?m),(cost)?$" if kind == "csv" else ',\n *"cost": ""', "", again.out)
    assert without_costs.splitlines() == stored.read_text().splitlines()
    assert gpuinterop(tmp_path, "formats", f"--from={stored}", f"--against={stored}").code == 0
