from pytest_gpuinterop.apis.vulkan import VULKAN, shaders
from pytest_gpuinterop.formats import FORMATS, TARGETS


def test_the_shipped_spirv_was_compiled_from_this_source():
    assert shaders.compiled()["source_sha256"] == shaders.source_digest(), (
        f"run: python -m {shaders.__name__}"
    )


def test_every_shader_that_a_method_needs_is_shipped():
    needed = {
        shaders.shader_name(method.name, fmt, target)
        for method in (*VULKAN.writers, *VULKAN.readers)
        for fmt in FORMATS.values()
        for target in TARGETS.values()
        if method.name in ("sample", "image") and method.applies(fmt, target)
    }
    assert needed | {"sampler2D", "load", "store", "uniform"} == set(shaders.compiled()["shaders"])
