"""The application brings its own Vulkan device and memory, and the fixtures import that in CUDA.

pytest --gpu --gpu-emulate examples/vulkan_cuda
"""

from pathlib import Path

import numpy as np
import pytest

from pytest_gpuinterop import VulkanMemory, assert_texels_equal

pytest.importorskip("vulkan")

from simulation import Simulation

BLOCKS, THREADS = 33, 128
COUNT = BLOCKS * THREADS


@pytest.fixture
def cuda(interop_route):
    return interop_route("vk-cuda")


@pytest.fixture
def simulation(cuda):
    made = Simulation(COUNT, cuda.home.renderer)
    yield made
    made.close()


@pytest.mark.gpu_interop(routes="vk-cuda")
def test_a_step_follows_each_reset(cuda, simulation):
    memory = VulkanMemory(
        simulation.device, simulation.memory, simulation.size, simulation.memory_type
    )
    cells = cuda.adopt(memory, dtype=np.uint32, shape=COUNT)
    program = cuda.compile(Path(__file__).with_name("step.cu"))
    for value in (7, 1000):
        simulation.reset(value)
        with cells.acquired() as tensor:
            program.launch("step", BLOCKS, THREADS, tensor, COUNT)
        assert_texels_equal(cells.home.read(), 3 * value + np.arange(COUNT, dtype=np.uint32))
