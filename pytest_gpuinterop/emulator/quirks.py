"""Correct but unusual behaviours of the emulator, which `--gpu-quirk` switches on."""

from collections.abc import Iterable

# The layer asks `has_quirk` for each, and docs/emulator.md describes them.
QUIRKS = (
    "late-frees",
    "rounded-sizes",
    "bgra",
    "async-release",
    "other-vendor-first",
    "linear-imports",
)


def quirk_environment(names: Iterable[str]) -> dict[str, str]:
    return {"GPUINTEROP_QUIRKS": ",".join(names)}
