"""What is known of Direct3D 11 without a driver."""

from pytest_gpuinterop.apis.probe import Catalogue

CATALOGUE = Catalogue(format_prefix="DXGI_FORMAT_", aliases=("d3d", "dxgi"), platform="win32")
