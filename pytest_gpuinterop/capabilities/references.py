"""The lists that ship with the package, as devices for `--against` and `--from`."""

from pytest_gpuinterop.apis.catalogue import Reference
from pytest_gpuinterop.apis.registry import PROBED, catalogue_of
from pytest_gpuinterop.capabilities.listing import Device, Entry

OWN_MINIMUM = "minimum"  # Each device is held to the specification that it says it implements.


def _as_device(api: str, reference: Reference) -> Device:
    entries = [Entry(name, claims) for name, claims in reference.formats.items()]
    return Device(api, reference.vendor, reference.device, reference.version, formats=entries)


REFERENCES = {
    name: _as_device(api, reference)
    for api in PROBED
    for name, reference in catalogue_of(api).references.items()
}
