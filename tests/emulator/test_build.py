"""Compiling on first use."""

import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from pytest_gpuinterop.base.errors import Unavailable
from pytest_gpuinterop.emulator import build, emulation_environment


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def source(cache, tmp_path, monkeypatch):
    """One small file stands for the layer, which takes seconds to compile."""
    monkeypatch.setattr(build, "COMMON", tmp_path / "none")
    file = tmp_path / "my sources" / "one.c"
    file.parent.mkdir()
    file.write_text("int one(void) { return 1; }")
    return file


def built(source):
    return build.shared_library("libone.so", source.parent)


def test_the_layer_is_added_once_and_after_other_layers():
    other, layer = emulation_environment({"OPENCL_LAYERS": "other.so"})["OPENCL_LAYERS"].split(":")
    assert other == "other.so"
    assert Path(layer).is_file()
    assert emulation_environment({"OPENCL_LAYERS": layer})["OPENCL_LAYERS"] == layer


def test_a_second_use_needs_no_compiler_until_the_source_changes(source, monkeypatch):
    first = built(source)
    monkeypatch.setenv("CC", "no-such-compiler")
    assert built(source) == first
    source.write_text("int two(void) { return 2; }")
    with pytest.raises(Unavailable, match=r"'no-such-compiler' cannot be run.*apt-get install gcc"):
        built(source)


def test_concurrent_first_uses_leave_one_library(source):
    with ThreadPoolExecutor(4) as pool:
        (library,) = set(pool.map(built, [source] * 4))
    assert os.listdir(library.parent) == [library.name]
    assert library.read_bytes().startswith(b"\x7fELF")


def test_a_missing_header_is_named_in_one_line_and_nothing_is_cached(source, cache):
    source.write_text("#include <CL/absent.h>")
    with pytest.raises(Unavailable, match=r"CL/absent\.h.*opencl-c-headers") as caught:
        built(source)
    assert "\n" not in str(caught.value)
    assert not list(cache.rglob("*.so"))


def test_a_full_disk_is_not_taken_for_a_missing_compiler(source, monkeypatch):
    monkeypatch.setenv("CC", "sh -c 'echo text | cat >/dev/full'")
    with pytest.raises(Unavailable, match="the disk is full"):
        built(source)


def test_a_cache_that_cannot_be_written_is_explained(source, cache):
    cache.write_text("a file, where a folder is needed")
    with pytest.raises(Unavailable, match="XDG_CACHE_HOME"):
        built(source)


@pytest.mark.parametrize("folder", ["layer", "wrapper"])
def test_the_c_sources_compile_without_warnings(cache, folder):
    strict = ["-O0", "-Wall", "-Wextra", "-Wno-unused-parameter", "-Werror", "-Wl,-z,defs"]
    assert build.shared_library("libstrict.so", build.SOURCES / folder, strict).is_file()
