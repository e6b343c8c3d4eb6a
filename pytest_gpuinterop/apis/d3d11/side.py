"""Direct3D 11 on one adapter."""

from pytest_gpuinterop.apis.d3d11.device import D3D11Device
from pytest_gpuinterop.apis.d3d11.texture import D3D11Texture
from pytest_gpuinterop.apis.resource import Spec
from pytest_gpuinterop.apis.side import Side
from pytest_gpuinterop.errors import Unsupported


class D3D11Side(D3D11Device, Side):
    """Direct3D 11 on one adapter. It makes 2D textures only."""

    def create(self, spec: Spec) -> D3D11Texture:
        if spec.target.name != "2d" or spec.format.dxgi is None:
            raise Unsupported("only 2D textures of a DXGI format are made in Direct3D")
        return D3D11Texture(self, spec, spec.format.dxgi)
