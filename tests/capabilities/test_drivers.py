"""Listings from real drivers, held to independent tools."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest

from tests.capabilities.running import answering, command, formats_of
from tests.drivers.stand_in import stand_in_environment

slow = pytest.mark.slow_setup("drivers")
POCL_7 = pytest.param("GPUINTEROP_TEST_POCL", marks=slow, id="pocl-7")
INTEL = pytest.param("GPUINTEROP_TEST_INTEL", marks=slow, id="intel")
SYSTEM = pytest.param("", id="system")


def opencl_environment(variable):
    if not variable:
        return {}
    prefix = Path(os.environ[variable])
    variables = {"OCL_ICD_VENDORS": str(prefix / "etc/OpenCL/vendors")}
    if "INTEL" in variable:
        variables["LD_PRELOAD"] = str(prefix / "lib/libstdc++.so.6")
    return variables


def output_of(*words, env):
    return subprocess.check_output(words, env=os.environ | env, text=True)


def header_constants():
    text = Path("/usr/include/CL/cl.h").read_text()
    values = {n: int(v, 16) for n, v in re.findall(r"#define (CL_\w+) +(0x\w+)", text)}
    values |= {n: 1 << int(v) for n, v in re.findall(r"#define (CL_\w+) +\(1 << (\d+)\)", text)}
    return values


@pytest.mark.parametrize("driver", [SYSTEM, POCL_7, INTEL])
def test_opencl_list_equals_that_of_a_c_program(driver, tmp_path):
    env, values = opencl_environment(driver), header_constants()
    program = tmp_path / "list_formats"
    source = Path(__file__).with_name("list_formats.c")
    subprocess.run(["cc", source, "-o", program, "-l:libOpenCL.so.1"], check=True)
    lines = output_of(program, env=env).splitlines()
    theirs = {tuple(int(word, 16) for word in line.split()) for line in lines}

    def number(prefix, word):
        return values[prefix + word.upper().replace("-", "_").replace("L_READ_", "L_READ_AND_")]

    ours = {
        (number("CL_MEM_", flag), number("CL_MEM_OBJECT_IMAGE", kind), values[order], values[data])
        for name, entry in formats_of("--api=opencl", env=env)[1].items()
        for order, data in [name.split("/")]
        for kind, flags in entry["claims"].items()
        for flag in flags
    }
    assert len(theirs) > 500
    assert ours == theirs


@pytest.mark.parametrize("driver", [SYSTEM, POCL_7, INTEL])
def test_opencl_devices_and_3d_writes_agree_with_clinfo(driver):
    env = opencl_environment(driver)
    text = output_of("clinfo", "--raw", env=env)

    def said(key):
        return [value.strip() for value in re.findall(rf"^\[\w+/\d+\] +{key} +(.*)", text, re.M)]

    devices = json.loads(command("formats", "--api=cl", "--output=json", env=env).out)["devices"]
    assert [device["device"] for device in devices] == said("CL_DEVICE_NAME")
    facts = (said(f"CL_DEVICE_{key}") for key in ("VERSION", "IMAGE_SUPPORT", "EXTENSIONS"))
    for device, version, images, extensions in zip(devices, *facts, strict=True):
        assert device["version"].startswith(version)
        assert bool(device["formats"]) == (images == "CL_TRUE")
        writes = any(note.startswith("3D writes: yes") for note in device["notes"])
        assert writes == ("cl_khr_3d_image_writes" in extensions.split())


def test_vulkan_list_agrees_with_vulkaninfo():
    text = output_of("vulkaninfo", "--show-formats", env={}).split("\nGPU1:")[0]
    theirs = {}
    for group in re.split(r"Common Format Group\[\d+\]:", text.split("Unsupported Formats")[0])[1:]:
        names, *places = re.split(r"\w+Features:", group)
        features = [set(re.findall(r"FORMAT_FEATURE_(\w+?)_BIT", place)) for place in places]
        theirs |= dict.fromkeys(re.findall(r"FORMAT_\w+", names), features)
    ours = {
        name.removeprefix("VK_"): [
            {word.upper().replace("-", "_") for word in entry["claims"].get(place, [])} - {"EXPORT"}
            for place in ("linear", "optimal", "buffer")
        ]
        for name, entry in formats_of("--api=vulkan")[1].items()
        if name.removeprefix("VK_") in text  # It does not ask about every extension's formats.
    }
    assert len(theirs) > 100
    assert ours == theirs


@pytest.mark.slow_setup("debian-12")
def test_verify_finds_the_wrong_half_formats_of_pocl_3():
    code, formats = formats_of("--api=opencl", "--verify")
    assert code == 1
    assert answering(formats, "no") == {"CL_R/CL_HALF_FLOAT", "CL_A/CL_HALF_FLOAT"}
    assert len(answering(formats, "yes")) == 42
    assert "reads as 0, not 1" in formats["CL_R/CL_SIGNED_INT8"]["remark"]


@pytest.mark.parametrize(("driver", "count"), [("POCL", 56), ("INTEL", 86)])
@slow
def test_verify_finds_other_opencl_drivers_clean(driver, count):
    env = opencl_environment(f"GPUINTEROP_TEST_{driver}")
    code, formats = formats_of("--api=opencl", "--verify", env=env)
    assert (code, len(answering(formats, "yes"))) == (0, count)


def test_verify_reaches_vulkan_formats_without_a_gl_row():
    chosen = "b8g8r8a8_srgb,a2r10g10b10_unorm*,a1r5g5b5_*,bc1_rgb_unorm_block,r8g8b8a8_unorm"
    code, formats = formats_of("--api=vulkan", "--verify", f"--format={chosen}")
    works = {name.removeprefix("VK_FORMAT_") for name in answering(formats, "yes")}
    assert code == 0
    assert {"B8G8R8A8_SRGB", "A2R10G10B10_UNORM_PACK32", "A1R5G5B5_UNORM_PACK16"} <= works
    assert formats["VK_FORMAT_BC1_RGB_UNORM_BLOCK"]["alone"] == "unverified"
    assert "export" in formats["VK_FORMAT_R8G8B8A8_UNORM"]["claims"]["optimal"]


def test_opengl_is_listed_by_target():
    code, formats = formats_of("--api=gl", "--verify", "--format=rgb9_e5,depth_component16")
    assert (code, len(answering(formats, "yes"))) == (0, 2)
    assert "image-store" not in formats["GL_RGB9_E5"]["claims"]["2d"]
    assert "render" in formats["GL_DEPTH_COMPONENT16"]["claims"]["renderbuffer"]
    assert "3d" not in formats["GL_DEPTH_COMPONENT16"]["claims"]


def test_opengl_without_the_queries_is_tried_instead():
    env = {
        "MESA_GL_VERSION_OVERRIDE": "4.1",
        "MESA_EXTENSION_OVERRIDE": "-GL_ARB_internalformat_query2",
    }
    formats = formats_of("--api=gl", "--format=rgb9_e5,rgba8", env=env)[1]
    assert formats["GL_RGBA8"]["claims"]["renderbuffer"] == ["supported", "render"]
    assert formats["GL_RGB9_E5"]["claims"]["2d"] == ["supported"]


def test_cuda_has_24_array_formats():
    formats = formats_of("--api=cuda", env=stand_in_environment())[1]
    assert len(formats) == 24
    assert formats["CU_AD_FORMAT_HALF/2"]["claims"]["3d"] == ["array", "fetch", "surface"]


def test_the_systems_drivers_meet_their_minimums():
    ran = command("formats", "--against=minimum")
    assert ran.code == 0, ran.out
