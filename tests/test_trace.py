"""--gpu-trace, on every API that has a route."""

import re

import pytest

from tests.drivers.stand_in import stand_in_environment
from tests.support import run_gpu, run_pytest

TRACE = "--gpu-trace=calls.log"


def lines_by_process(folder):
    lines = {}
    for line in (folder / "calls.log").read_text().splitlines():
        process, text = re.fullmatch(r"(\d+) (.*)", line).groups()
        lines.setdefault(process, []).append(text)
    return list(lines.values())


def test_each_call_has_its_arguments_and_result_under_its_case(tmp_path):
    (tmp_path / "calls.log").write_text("7 # an earlier run's\n")
    wanted = {
        "cl-gl/rgba8/2d/gl.upload-to-cl.kernel": [
            r"eglInitialize\(.*\)\n  = 1\n",
            r"glTexStorage2D\(GL_TEXTURE_2D.*, 1, GL_RGBA8.*, 67, 35\)\n  = None\n",
            r"glGenTextures\(1, &0\)\n  = None, argument 2 is now &\d+\n",
            r"glTexSubImage2D\(.*<uint8\[1, 35, 67, 4\]>\)\n",
            r"clCreateFromGLTexture\(.*\)\n  = \d+\n",
            r"clEnqueueNDRangeKernel\(",
        ],
        "vk-gl/rgba8/2d/gl.upload-to-vk.copy": [
            r"vkCreateImage\(.*extent=\{width=67 height=35 depth=1\}.*\n  = 0, argument 4 is now",
            r"pNext=VkExportMemoryAllocateInfo\{[^\n]*handleTypes=1\}",
        ],
        "cuda-gl/rgba8/2d/gl.upload-to-cuda.copy": [r"cuGraphicsMapResources\(1, .*CUDA_SUCCESS"],
    }
    cases = f"--gpu-case={','.join(wanted)}"
    run = run_gpu(tmp_path, TRACE, "--gpu-emulate", cases, env=stand_in_environment())
    assert set(run.statuses.values()) == {"pass"}, run.output
    texts = ["\n".join(lines) for lines in lines_by_process(tmp_path)]
    for case_id, patterns in wanted.items():
        [text] = [text for text in texts if f"# {case_id}\n" in text]
        assert [each for each in patterns if not re.search(each, text, re.DOTALL)] == []


def test_a_refusal_is_logged_and_a_crash_leaves_its_call_last(tmp_path):
    cases = "vk-gl/scenario/misuse.map-buffer,cl-gl/rgba8/2d/gl.upload-to-cl.copy"
    run_gpu(
        tmp_path, TRACE, "--gpu-emulate", "--gpu-fault=cl-crash-on-opening", "--gpu-case", cases
    )
    processes = lines_by_process(tmp_path)
    refusal = "  ! glMapBufferRange failed with GL_INVALID_OPERATION (1282)"
    assert any(refusal in lines for lines in processes)
    assert any(lines[-1].startswith("clGetGLContextInfoKHR(") for lines in processes)


def test_a_fixtures_calls_are_under_their_test(tmp_path):
    (tmp_path / "test_own.py").write_text("def test_it(vk_gl_buffer):\n    vk_gl_buffer(16)\n")
    run = run_pytest(tmp_path, "--gpu", TRACE, "test_own.py")
    assert run.code == 0, run.output
    [lines] = lines_by_process(tmp_path)
    assert lines[0] == "# test_own.py::test_it"
    assert any(line.startswith("glBufferStorageMemEXT(") for line in lines)


@pytest.mark.parametrize(
    ("path", "words"), [("base.txt", "also another option's file"), (".", "it is a folder")]
)
def test_a_bad_path_is_refused_and_loses_nothing(tmp_path, path, words):
    baseline = tmp_path / "base.txt"
    baseline.write_text("vk-gl/r8/2d/gl.upload-to-vk.copy,Pass\n")
    run = run_pytest(tmp_path, "--gpu", "--gpu-baseline=base.txt", f"--gpu-trace={path}")
    assert run.code == pytest.ExitCode.USAGE_ERROR
    assert words in run.output
    assert baseline.read_text().startswith("vk-gl/")
