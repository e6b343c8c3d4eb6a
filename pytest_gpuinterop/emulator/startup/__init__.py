"""What changes a Python that shares through pyopencl."""
