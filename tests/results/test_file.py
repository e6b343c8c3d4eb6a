import json
import os
from pathlib import Path

import pytest

from pytest_gpuinterop.base.errors import BadInput
from pytest_gpuinterop.base.files import write_atomically
from pytest_gpuinterop.results.file import LONGEST_LINE, read_results, to_line, write_results
from tests.results.samples import HOSTILE, A, B, case, judged

RESULTS = judged({A: "pass", B: case(B, "crash", diagnosis=HOSTILE, details=["a\nb"])})


@pytest.fixture
def path(tmp_path):
    write_results(tmp_path / "r.jsonl", RESULTS)
    return tmp_path / "r.jsonl"


def edit(path, number, **changes):
    lines = path.read_text().splitlines()
    lines[number - 1] = json.dumps(json.loads(lines[number - 1]) | changes)
    path.write_text("\n".join(lines))


def test_a_file_reads_back_as_it_was_written(path):
    assert read_results(path) == RESULTS


def test_a_bom_crlf_and_blank_lines_change_nothing(path):
    path.write_bytes(b"\xef\xbb\xbf\r\n" + path.read_bytes().replace(b"\n", b"\r\n \r\n"))
    assert read_results(path) == RESULTS


def test_a_file_cut_at_any_byte_opens_and_is_incomplete(path):
    whole = path.read_bytes()
    for length in range(whole.index(b"\n"), len(whole) - 1):
        path.write_bytes(whole[:length])
        results = read_results(path)
        assert not results.complete
        assert len(results.cases) >= whole[:length].count(b"\n") - 3


def test_a_file_that_lost_a_line_is_incomplete(path):
    *start, _, end = path.read_text().splitlines(keepends=True)
    path.write_text("".join([*start, end]))
    assert not read_results(path).complete


def test_the_last_record_of_a_case_counts_and_voids_an_earlier_end(path):
    path.write_text(path.read_text() + to_line(case(B, "pass")))
    results = read_results(path)
    assert [each.status for each in results.cases] == ["pass", "pass"]
    assert not results.complete


def test_unknown_fields_and_record_types_are_ignored(path):
    edit(path, 4, temperature=70)
    path.write_text(path.read_text() + '\n{"type": "weather"}\n')
    assert read_results(path) == RESULTS


@pytest.mark.parametrize(
    ("number", "changes", "message"),
    [
        (1, {"version": 2}, "version 2.*Upgrade"),
        (1, {"version": None}, ':1: .*"version"'),
        (1, {"routes": {"vk-gl": {"available": True, "drivers": [{}]}}}, ":1: .*a driver lacks"),
        (1, {"shard": [3, 2]}, ':1: .*"shard"'),
        (4, {"status": "fine"}, ":4: .*'fine' is not a status"),
        (4, {"seconds": float("nan")}, ':4: .*"seconds" is not a number'),
        (5, {"details": [1]}, ":5: .*`str`.*details"),
        (6, {"passed": "no"}, ":6: .*`bool`.*passed"),
    ],
)
def test_a_wrong_field_is_named_with_its_line(path, number, changes, message):
    edit(path, number, **changes)
    with pytest.raises(BadInput, match=message):
        read_results(path)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda whole: b"", "is empty"),
        (lambda whole: f"{A},Pass\n".encode(), "not a results file"),
        (lambda whole: b"[" * 100_000, "not a results file"),
        (lambda whole: whole.decode().encode("utf-16"), "not UTF-8"),
        (lambda whole: whole.replace(b'"case"', b'"case', 1), ":4: the line is damaged"),
        (lambda whole: whole * 2, ":7: a second run"),
        (lambda whole: whole + b"x" * LONGEST_LINE, ":7: .*over the limit"),
    ],
)
def test_a_wrong_file_is_refused(path, damage, message):
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(BadInput, match=message):
        read_results(path)


def test_a_write_that_fails_leaves_the_old_file_and_nothing_else(path):
    def pieces():
        yield "half"
        raise OSError(28, "No space left on device")

    with pytest.raises(BadInput, match="No space left"):
        write_atomically(path, pieces())
    assert read_results(path) == RESULTS
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.skipif(os.name != "posix", reason="needs links and modes")
def test_a_write_keeps_the_link_and_the_mode(path):
    link = path.with_name("link")
    link.symlink_to(path)
    path.chmod(0o640)
    write_atomically(link, ["new"])
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("new", 0o640)
    assert link.is_symlink()


def test_a_version_1_file_from_a_real_run_still_opens():
    results = read_results(Path(__file__).parent / "data" / "v1-results.jsonl")
    assert results.complete
    assert results.run.routes["vk-gl"].software
    assert {"pass", "mismatch"} <= {each.status for each in results.cases}
    assert any(set(each.pictures) == {"expected", "actual", "difference"} for each in results.cases)
