"""A Windows Python under Wine, in the folder that set_up.py made: $GPUINTEROP_TEST_WINE."""

import json
import os
import subprocess
from pathlib import Path

import pytest
from tests.wine.set_up import wine_environment

pytestmark = pytest.mark.slow_setup("wine")


@pytest.fixture
def python(tmp_path):
    def run(*arguments):
        folder = Path(os.environ["GPUINTEROP_TEST_WINE"]).resolve()
        done = subprocess.run(
            # The wait keeps the display until Wine's own processes have gone.
            [
                *("xvfb-run", "-a", "sh", "-c", 'wine "$@"; code=$?; wineserver -w; exit $code'),
                *("sh", folder / "python" / "python.exe", *arguments),
            ],
            cwd=tmp_path,
            env=os.environ | wine_environment(folder) | {"COLUMNS": "200"},
            input="",  # This Python starts only if all three streams are pipes.
            capture_output=True,
            encoding="utf-8",
            errors="replace",
        )
        assert "Traceback" not in done.stdout + done.stderr, done.stdout + done.stderr
        return done

    return run


def test_the_plugin_loads_and_changes_nothing(python, tmp_path):
    (tmp_path / "test_it.py").write_text(
        "import sys\n"
        "def test_it(pytestconfig):\n"
        "    assert sys.platform == 'win32' and 'numpy' not in sys.modules\n"
        "    assert pytestconfig.pluginmanager.has_plugin('gpuinterop')\n"
    )
    assert "1 passed" in python("-m", "pytest").stdout


def test_a_run_with_no_route_fails_and_says_why(python):
    done = python("-m", "pytest", "--gpu", "--gpu-level=smoke")
    assert done.returncode == 1
    assert "Nothing was tested" in done.stdout
    assert "INTERNALERROR" not in done.stdout + done.stderr


def test_doctor_runs(python):
    done = python("-m", "pytest_gpuinterop", "doctor", "--output=json", "--timeout=120")
    report = json.loads(done.stdout)
    assert done.returncode == 0
    assert report["system"]["platform"].startswith("Windows")
    assert ("opengl", "glfw") in [(each["api"], each["window"]) for each in report["devices"]]
    assert [each["emulated"] for each in report["devices"] if each["api"] == "d3d11"] == [True]
    assert not [absence for absence in report["absent"] if absence["broken"]]
    assert all(route["outcome"]["remedy"] for route in report["routes"])


def test_direct3d_is_listed_and_verified(python):
    options = ("--api=d3d11", "--verify", "--output=json")
    [device] = json.loads(python("-m", "pytest_gpuinterop", "formats", *options).stdout)["devices"]
    formats = {entry["name"].removeprefix("DXGI_FORMAT_"): entry for entry in device["formats"]}

    def claims(name, word="support"):
        return set(formats[name]["claims"].get(word, []))

    assert len(formats) > 80
    assert {"texture2d", "render-target", "blendable"} <= claims("R8G8B8A8_UNORM")
    assert "depth-stencil" in claims("D24_UNORM_S8_UINT") - claims("R32_FLOAT")
    assert "ia-index-buffer" in claims("R16_UINT") - claims("R16_SINT")
    assert "render-target" not in claims("BC1_UNORM")
    for name in ("B8G8R8A8_UNORM", "R16G16_SINT", "R11G11B10_FLOAT", "R8G8B8A8_UNORM_SRGB"):
        assert formats[name]["alone"] == "yes", formats[name]
    assert formats["BC1_UNORM"]["alone"] == "unverified"


@pytest.mark.parametrize("options", [[], ["--gpu-isolate"]])
def test_the_fixtures_use_an_applications_wgl_context(python, tmp_path, options):
    (tmp_path / "test_it.py").write_text(
        "import glfw, pytest\n"
        "@pytest.fixture(scope='module')\n"
        "def own_gl_context():\n"
        "    glfw.init()\n"
        "    return glfw.create_window(8, 8, '', None, None)\n"
        "def test_it(gl_context):\n"
        "    assert gl_context.handles.binding == 'wgl'\n"
    )
    done = python("-m", "pytest", "--gpu", *options, "test_it.py")
    assert (done.returncode, "on own-wgl" in done.stdout) == (0, True), done.stdout


def test_a_crash_or_a_hang_costs_one_isolated_test(python, tmp_path):
    (tmp_path / "test_it.py").write_text(
        "import faulthandler, time, pytest\n"
        "pytestmark = pytest.mark.gpu_interop(isolate=True)\n"
        "def test_crash(): faulthandler._read_null()\n"
        "def test_hang(): time.sleep(600)\n"
        "def test_after(): pass\n"
    )
    done = python("-m", "pytest", "--gpu", "--gpu-timeout=2", "test_it.py")
    for text in ("2 failed, 1 passed", "the process crashed", "no answer in 2 s", "in test_hang"):
        assert text in done.stdout
