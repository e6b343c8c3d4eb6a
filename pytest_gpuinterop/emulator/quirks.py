"""Correct but unusual behaviours of the emulator, which `--gpu-quirk` switches on."""

from collections.abc import Iterable

# layer/quirks.c and layer/other_vendor.c have them, and docs/emulator.md describes them.
QUIRKS = ("late-frees", "rounded-sizes", "bgra", "async-release", "other-vendor-first")


def quirk_environment(names: Iterable[str]) -> dict[str, str]:
    return {"GPUINTEROP_QUIRKS": ",".join(names)}
