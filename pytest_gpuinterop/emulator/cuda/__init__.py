"""A stand-in for NVIDIA's libcuda.so.1, in C. `stand_in.h` describes it."""
