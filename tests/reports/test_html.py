from pytest_gpuinterop.records import CaseRecord
from pytest_gpuinterop.reports.html import _reproducer_test

EXPECTED = {
    "vk-gl/no-such-format/2d/gl.upload-to-vk.copy": False,
    "vk-gl/r8/2d/gl.upload-to-vk.copy": True,
    "cl-gl/scenario/delete-gl-first": False,
    "cl-gl/r8/2d/gl.upload-to-cl.copy": True,
    "cuda-gl/rgba8/2d/gl.upload-to-cuda.copy/pycuda": False,
    "cuda-gl/rgba8/2d/gl.upload-to-cuda.copy": True,
    "egl-image/r8/2d/gl.upload-to-gl2.download": False,
    "added/r8/2d/a.put-to-b.get": False,
}


def test_the_page_offers_a_reproducer_only_where_there_is_one():
    has_reproducer = _reproducer_test()
    assert {each: has_reproducer(CaseRecord.named(each, "pass")) for each in EXPECTED} == EXPECTED
