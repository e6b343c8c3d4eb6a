"""What `gpuinterop emulate` runs as any Python starts, which need not have this package."""

import importlib
import os
import sys

importlib.import_module("pyopencl_on_egl").install(warn=True)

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
