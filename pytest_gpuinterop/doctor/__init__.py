"""The checks behind `gpuinterop doctor`."""
