import pytest

from pytest_gpuinterop.base.errors import BadInput
from pytest_gpuinterop.gate.lists import LARGEST_FILE, load_case_list, pasted_id
from pytest_gpuinterop.gate.rules import Gate
from pytest_gpuinterop.routes import BUILTIN_ROUTES
from pytest_gpuinterop.suite.matrix import cases
from tests.results.samples import A, B

# Another suite's files for deqp-runner, with the kinds of line that such files have.
DEQP_FILES = {
    "fails": """\
# Lines wrap here, see https://example.org/issues/1#note_2
api@build-program,Fail
shapes@lines@wide line [x=3] (stippled),Crash
Suite.group.case#vertex_shader,Timeout,a remark

api@build-program@no options,Skip
""",
    "flakes": "# lock.h:12: Assertion `held' failed.\nwindow@threads\nSuite.*.link_[0-9]+$\n",
    "skips": "\n# Too slow\n^objects@(image|buffer)-display\nwindow@.*\\+\\+\n",
    "more-skips": "",
}


@pytest.fixture
def listed(tmp_path):
    def load(text):
        (tmp_path / "list.txt").write_bytes(text.encode())
        return load_case_list([tmp_path / "list.txt"])

    return load


@pytest.mark.parametrize(
    "line",
    [
        A,
        f"\ufeff  {A.upper()}  \r\n\r\n",
        f"gpuinterop::{A}",
        f"FAILED gpuinterop::{A} - rows are flipped (all",
        f"{A}: rows are flipped",
        f"{A},Fail",
        f'"{A}"',
        f"{A}  # one run in ten",
    ],
)
def test_a_pasted_id_means_that_case_and_not_its_variants(listed, line):
    names = listed(line)
    assert A in names
    assert f"{A}/large" not in names
    assert B not in names


@pytest.mark.parametrize("line", [f"{A}.*", "rgba8", "^vk-gl/rgba8/", "vk-gl/rgba8/2d/gl.upload"])
def test_anything_else_is_an_unanchored_regular_expression(listed, line):
    names = listed(f"# r8\n\n{line}\n")
    assert A in names
    assert f"{A}/large" in names
    assert B not in names


@pytest.mark.parametrize("route", BUILTIN_ROUTES, ids=lambda route: route.name)
def test_every_real_id_is_recognised(route):
    assert [each.id for each in cases(route, "default") if pasted_id(each.id) != each.id] == []


@pytest.mark.parametrize("route", BUILTIN_ROUTES, ids=lambda route: route.name)
def test_a_scenario_is_named_alone_by_its_id_and_with_others_by_its_beginning(listed, route):
    ids = [each.id for each in cases(route, "full") if each.format == "scenario"]
    for case_id in ids:
        assert list(filter(listed(f"gpuinterop::{case_id}").__contains__, ids)) == [case_id]
    assert sum(map(listed(f"{route.name}/scenario/rounds").__contains__, ids)) > 1


def test_a_bad_expression_is_named_with_its_line(listed):
    with pytest.raises(BadInput, match=r"list.txt:2: '\*/r8/\*' is not a regular expression"):
        listed("fine\n*/r8/*\n")


def test_a_file_over_the_limit_is_refused(tmp_path):
    with (tmp_path / "big").open("wb") as file:
        file.truncate(LARGEST_FILE + 1)
    with pytest.raises(BadInput, match="over the limit of 32 MiB"):
        load_case_list([tmp_path / "big"])


def test_another_suites_files_load(tmp_path):
    for name, text in DEQP_FILES.items():
        (tmp_path / name).write_text(text)
    files = [sorted(tmp_path.glob(f"*{kind}")) for kind in ("fails", "flakes", "skips")]
    gate = Gate.load(*files, named=["vk-gl"])
    assert gate.baseline.foreign == [
        "api@build-program",
        "shapes@lines@wide line [x=3] (stippled)",
        "Suite.group.case#vertex_shader",
        "api@build-program@no options",
    ]
    assert "window@threads-texture" in gate.flakes
    assert "Suite.group.link_19" in gate.flakes
    assert "objects@image-display" in gate.skips
    assert A not in gate.skips
