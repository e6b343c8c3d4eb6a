"""The CPU, which reaches a linear dma-buf through a mapping, as a camera's or decoder's would."""

from pytest_gpuinterop.apis.api import Api, Method

_MAP = Method("map", only_shared=True)
CPU = Api(
    "cpu",
    "cpu",
    "the CPU",
    writers=(_MAP,),
    readers=(_MAP,),
    holds=lambda fmt, target: fmt.drm is not None,
    format_name=lambda fmt: fmt.drm,
    setups=("udmabuf", "dma-heap", "gbm"),  # Where its memory comes from.
    package=__name__,
    dialects={"opening |loading |mmap|gbm_|UDMABUF_|DMA_HEAP_": ""},
    libraries=lambda uses: "-lgbm" if uses("gbm") and uses("new_dma_buf") else "",
)
