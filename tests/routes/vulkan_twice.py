"""A conftest.py with routes between two Vulkan devices, each of which is only declared."""

from dataclasses import replace

from pytest_gpuinterop.apis.vulkan import VULKAN
from pytest_gpuinterop.routes.external_memory import ExternalMemoryRoute


class HomeExports(ExternalMemoryRoute):
    name = "home-exports"
    home = VULKAN
    peers = (replace(VULKAN, prefix="vk2"),)
    targets = ("2d", "3d", "buffer")


class PeerExports(HomeExports):
    name = "peer-exports"
    owner = "peer"


def pytest_gpuinterop_routes():
    return [HomeExports, PeerExports]
