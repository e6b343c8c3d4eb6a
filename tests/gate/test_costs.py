"""Costs in baselines, comparisons, histories and reports. The measurements here are made up."""

import json
from dataclasses import replace

import pytest

from pytest_gpuinterop.base.cost import Cost
from pytest_gpuinterop.base.errors import BadInput
from pytest_gpuinterop.base.records import CaseRecord
from pytest_gpuinterop.cli.main import main
from pytest_gpuinterop.gate.baseline import Baseline, load_baseline
from pytest_gpuinterop.gate.baseline_file import Expectation
from pytest_gpuinterop.gate.baseline_update import save_baseline
from pytest_gpuinterop.gate.rules import Gate
from pytest_gpuinterop.results.file import write_results
from tests.support import run_gpu

CASE = "vk-gl/scenario/cost.2d.rgba8.gl-to-vk"
USUAL = "zero-copy+small:1.50+large:1.50"


def measured(field):
    return replace(Cost.of_field(field), microseconds={"small": 100})


@pytest.mark.parametrize(
    ("held", "now", "word", "cause"),
    [
        (USUAL, "zero-copy+small:2.9+large:0.8", None, None),
        (USUAL, "zero-copy+small:3+large:1.5", "costlier", "slower"),
        (USUAL, "copies+small:1.5+large:1.9", "costlier", "hidden-copy"),
        (USUAL, "copies+small:1.5+large:1.9+noisy", "costlier", "hidden-copy"),
        (USUAL, "zero-copy+small:30+large:30+noisy", "noisy", None),
        (USUAL, "zero-copy+small:150+large:30+noisy", "costlier", "slower"),
        (f"{USUAL}+noisy", USUAL, "noisy", None),
        ("small:0.2", "small:1.9", None, None),
        ("copies+small:1.5+large:2", USUAL, "cheaper", None),
        ("small:4", "small:2", "cheaper", None),
        ("overlaps", "holds-back", "costlier", "stall"),
        ("waits", "overlaps", "cheaper", None),
    ],
)
@pytest.mark.parametrize("strict", [False, True])
def test_the_gates_word(held, now, word, cause, strict):
    baseline = Baseline({CASE: Expectation("pass", cost=Cost.of_field(held))})
    case = CaseRecord.named(CASE, "pass", cost=measured(now), rerun="pass")
    Gate(baseline, strict=strict).settle(case)
    assert (case.gate, case.cause) == (word, cause)
    assert case.fails_run == (word == "costlier" or (strict and word == "cheaper"))


def test_no_cost_fails_without_a_baseline():
    case = CaseRecord.named(CASE, "pass", cost=measured("copies+small:9999+noisy"))
    Gate(strict=True).settle(case)
    assert case.outcome == "passed"


@pytest.mark.parametrize("field", ["free", "small:0", "copies+waits", "small:x"])
def test_a_damaged_cost_is_named(tmp_path, field):
    (path := tmp_path / "baseline.txt").write_text(f"{CASE},Pass,pass,cost={field}\n")
    with pytest.raises(BadInput, match=r"baseline.txt:1: .*cost"):
        load_baseline([path])


@pytest.fixture(scope="module")
def run_with(tmp_path_factory):
    """A real run of that case and a plain one, with another cost put in."""
    cases = f"--gpu-case={CASE},vk-gl/rgba8/2d/gl.upload-to-vk.copy"
    results = run_gpu(tmp_path_factory.mktemp("run"), cases).results

    def changed(field, path=None, day=1):
        cases = [replace(it, cost=it.cost and measured(field)) for it in results.cases]
        run = replace(results.run, started=f"2027-01-{day:02}T00:00:00+00:00")
        made = replace(results, run=run, cases=cases)
        if path:
            write_results(path, made)
        return made

    return changed


def test_saving_keeps_a_line_until_it_is_wrong(tmp_path, run_with):
    path = tmp_path / "baseline.txt"

    def saved(field, **options):
        save_baseline(path, run_with(field), **options)
        return load_baseline([path]).cases[CASE].cost.field

    assert saved("small:9.00+large:9.00+noisy") == "small:9.00+large:9.00+noisy"
    assert saved(USUAL) == USUAL
    text = path.read_text()
    for unchanged in ("zero-copy+small:1.7+large:1.2", "small:20+large:20+noisy"):
        saved(unchanged)
        assert path.read_text() == text
    assert saved("copies+small:1.50+large:4.00") == USUAL
    assert saved("copies+small:1.50+large:4.00", accept=True) == "copies+small:1.50+large:4.00"


@pytest.mark.parametrize(
    ("now", "code", "said"),
    [
        ("zero-copy+small:150+large:150", 1, "REGRESSION costlier"),
        ("copies+small:1.5+large:2", 1, "zero-copy -> copies"),
        ("zero-copy+small:3.1+large:1.5", 0, "noisy"),
        ("zero-copy+small:1.6+large:1.4", 0, "0 regressions"),
    ],
)
def test_compare(tmp_path, run_with, capsys, now, code, said):
    old, new = tmp_path / "old.jsonl", tmp_path / "new.jsonl"
    run_with(USUAL, old), run_with(now, new)
    assert main(["compare", str(old), str(new)]) == code
    assert said in capsys.readouterr().out


def test_history_tells_a_lasting_change_from_one_bad_night(tmp_path, run_with, capsys):
    slow, copying = "zero-copy+small:3.5+large:3.5", "copies+small:1.5+large:2.5"
    for day, field in enumerate([USUAL, slow, USUAL, copying, copying], 1):
        run_with(field, tmp_path / f"{day}.jsonl", day)
    main(["history", str(tmp_path), "--output=json"])
    (costs,) = json.loads(capsys.readouterr().out)["costs"]
    assert costs["changes"] == [{"run": 3, "change": "hidden-copy", "id": CASE}]
    assert [it["ratios"]["large"] for it in costs["cases"][CASE]] == [1.5, 3.5, 1.5, 2.5, 2.5]
    main(["history", str(tmp_path), "--output=html"])
    page = capsys.readouterr().out
    assert 'class="failed" points="0,-0.18 1,-0.54 2,-0.18 3,-0.40 4,-0.40"' in page
    assert "hidden-copy from 2027-01-04" in page


def test_reports_and_formats_show_it(tmp_path, run_with, capsys):
    run_with(USUAL, path := tmp_path / "run.jsonl")
    for form, shown in {"html": "<td>zero-copy</td><td>1.5</td>", "junit": USUAL}.items():
        main(["report", str(path), f"--output={form}"])
        assert shown in capsys.readouterr().out
    listing = tmp_path / "listing.csv"
    main(["formats", "--api=vulkan", "--format=rgba8", f"--results={path}", f"--file={listing}"])
    main(["formats", f"--from={listing}"])
    assert "on vk-gl: rgba8 — zero-copy" in capsys.readouterr().out


def test_a_cost_that_differs_is_measured_in_two_fresh_processes(tmp_path):
    case, options = CASE.replace("vk-gl", "cl-gl").replace("-vk", "-cl"), ["--gpu-emulate"]
    # So far off that no load on the machine can hide the difference.
    (tmp_path / "baseline.txt").write_text(f"{case},Pass,pass,cost=small:100000+large:100000\n")
    options += [f"--gpu-case={case}", "--gpu-baseline=baseline.txt", "--gpu-trace=trace.txt"]
    run = run_gpu(tmp_path, *options)
    assert (run.code, run.cases[case].gate) == (0, "cheaper"), run.output
    assert (tmp_path / "trace.txt").read_text().count(case) == 3
