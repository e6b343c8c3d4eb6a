"""Correct but unusual behaviours of the emulator, which `--gpu-quirk` switches on."""

# The C code asks `has_quirk` for each, and docs/emulator.md describes them.
QUIRKS = (
    "late-frees",
    "rounded-sizes",
    "bgra",
    "async-release",
    "other-vendor-first",
    "linear-imports",
    "nvidia",
    "slow-contexts",
)
OF_THE_WRAPPER = {"nvidia", "slow-contexts"}  # These also change the EGL driver.
