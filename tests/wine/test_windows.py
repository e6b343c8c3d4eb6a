"""The plugin, its commands and its child processes, on a Windows Python under Wine."""

import json
import re

import pytest

from tests.wine import rig

pytestmark = pytest.mark.slow_setup("wine")

OF_LINUX = re.compile(r"\bapt\b|Debian:|xvfb|/dev/|PRIME|container|gpu-emulate", re.IGNORECASE)
NO_DRIVERS = {
    "WINEDLLOVERRIDES": "mscoree,mshtml,winedbg.exe,d3d11,dxgi,nvcuda,vulkan-1=;ucrtbase=n,b"
}


@pytest.fixture
def python(tmp_path):
    def run(*arguments, env=None):
        done = rig.run(rig.PYTHON, *arguments, cwd=tmp_path, env=env)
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
    done = python("-m", "pytest", "--gpu", "--gpu-level=smoke", env=NO_DRIVERS)
    assert done.returncode == 1
    assert "Nothing was tested" in done.stdout
    assert "INTERNALERROR" not in done.stdout + done.stderr
    assert OF_LINUX.findall(done.stdout) == []


def test_doctor_finds_the_routes_and_gives_no_remedy_of_linux(python):
    done = python("-m", "pytest_gpuinterop", "doctor", "--output=json", "--timeout=120")
    report = json.loads(done.stdout)
    assert done.returncode == 0
    assert report["system"]["platform"].startswith("Windows")
    assert ("opengl", "glfw") in [(each["api"], each["window"]) for each in report["devices"]]
    assert [each["emulated"] for each in report["devices"] if each["api"] == "d3d11"] == [True]
    assert not [absence for absence in report["absent"] if absence["broken"]]
    ready = {it["route"] for it in report["routes"] if it["outcome"]["available"]}
    assert ready == set(rig.ROUTES)
    assert all(it["outcome"]["remedy"] for it in report["routes"] if it["route"] not in ready)
    assert OF_LINUX.findall(done.stdout) == []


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


def test_the_fixtures_on_each_direct3d_route(python, tmp_path):
    (tmp_path / "test_it.py").write_text(
        "import pytest\n"
        "@pytest.mark.parametrize('peer', ['cl', 'cuda', 'gl', 'vk'])\n"
        "def test_it(interop_route, peer):\n"
        "    route = interop_route(f'd3d11-{peer}')\n"
        "    texture = route.texture('rgba16f', size=(9, 5))\n"
        "    assert route.emulated and route.home.device.value and texture.home.native.value\n"
        "    there, back = texture.pattern(), texture.pattern()\n"
        "    texture.home.write(there)\n"
        "    with texture.acquired():\n"
        "        assert texture.peer.read().tobytes() == there.tobytes()\n"
        "        texture.peer.write(back)\n"
        "    assert texture.home.read().tobytes() == back.tobytes() != there.tobytes()\n"
    )
    done = python("-m", "pytest", "--gpu", "test_it.py")
    assert "4 passed" in done.stdout, done.stdout


def test_one_opencl_loader_is_loaded(python, tmp_path):
    (tmp_path / "test_it.py").write_text(
        "import ctypes\n"
        "def test_it(interop_route):\n"
        "    with interop_route('d3d11-cl').texture().acquired():\n"
        "        pass\n"
        "    modules, name = (ctypes.c_void_p * 1024)(), ctypes.create_unicode_buffer(260)\n"
        "    me, psapi, names = ctypes.c_void_p(-1), ctypes.windll.psapi, []\n"
        "    psapi.EnumProcessModules(me, modules, 8192, ctypes.byref(ctypes.c_uint()))\n"
        "    for module in filter(None, modules):\n"
        "        psapi.GetModuleBaseNameW(me, ctypes.c_void_p(module), name, 260)\n"
        "        names.append(name.value.lower())\n"
        "    assert len([it for it in names if it.startswith('opencl')]) == 1, names\n"
    )
    done = python("-m", "pytest", "--gpu", "test_it.py")
    assert "1 passed" in done.stdout, done.stdout


KILLS_THE_RUN = """
import _winapi, pathlib, subprocess, sys, time
run = subprocess.Popen([sys.executable, "-m", "pytest", "--gpu", "test_it.py"])
while not (note := pathlib.Path("pids")).exists() and run.poll() is None:
    time.sleep(0.1)
pids = map(int, note.read_text().split())
handles = [_winapi.OpenProcess(_winapi.SYNCHRONIZE, False, pid) for pid in pids]
print("before", [_winapi.WaitForSingleObject(it, 0) != 0 for it in handles])
run.kill()
print("after", [_winapi.WaitForSingleObject(it, 60_000) != 0 for it in handles])
"""


def test_no_child_outlives_a_run_that_is_killed(python, tmp_path):
    (tmp_path / "test_it.py").write_text(
        "import os, pathlib, subprocess, sys, time, pytest\n"
        "@pytest.mark.gpu_interop(isolate=True)\n"
        "def test_it():\n"
        "    helper = subprocess.Popen([sys.executable, '-c', 'import time; time.sleep(600)'])\n"
        "    pathlib.Path('new').write_text(f'{os.getpid()} {helper.pid}')\n"
        "    os.rename('new', 'pids')\n"
        "    time.sleep(600)\n"
    )
    output = python("-c", KILLS_THE_RUN).stdout
    assert "before [True, True]" in output
    assert "after [False, False]" in output
