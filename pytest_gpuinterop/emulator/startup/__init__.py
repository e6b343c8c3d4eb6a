"""What the emulator changes in a Python that shares through pyopencl or cuda.core."""
