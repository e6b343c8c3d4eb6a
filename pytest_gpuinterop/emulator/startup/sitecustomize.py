"""What `gpuinterop emulate` runs as any Python starts, which need not have this package."""

import importlib
import os
import sys

_hooks, _opencl, _cuda = map(
    importlib.import_module, ("after_import", "pyopencl_on_egl", "cuda_core_sources")
)
_hooks.when_imported(_opencl.MODULE, lambda tools: _opencl.change(tools, warn=True))
_hooks.when_imported(_cuda.MODULE, _cuda.change)

# Make way for the Python's own sitecustomize, if it has one.
sys.path[:] = [folder for folder in sys.path if folder != os.path.dirname(__file__)]
_this = sys.modules.pop(__name__)
try:
    importlib.import_module(__name__)
except ModuleNotFoundError as error:
    if error.name != __name__:
        raise
finally:
    sys.modules.setdefault(__name__, _this)
