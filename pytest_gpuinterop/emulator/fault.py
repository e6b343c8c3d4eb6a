"""What one row of the fault catalogue holds, and the quirks that `--gpu-quirk` switches on."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase

from pytest_gpuinterop.base.causes import Cause

# The C code asks `has_quirk` for each, and docs/emulator.md describes them.
QUIRKS = (
    "late-frees",
    "rounded-sizes",
    "bgra",
    "async-release",
    "other-vendor-first",
    "linear-imports",
    "mip-chains",
    "nvidia",
    "slow-contexts",
)
OF_THE_WRAPPER = {"nvidia", "slow-contexts"}  # These also change the EGL driver.


UNAVAILABLE = "unavailable"

_AS_DRIVERS_SEE_IT = {"cl-gles": "cl-gl"} | {
    f"dmabuf-{it}": "dma-buf" for it in ("cpu", "vk", "gl")
}
_STATUSES = {
    Cause.REFUSED: "refused",
    Cause.CRASH: "crash",
    Cause.HANG: "timeout",
    **{cause: "pass" for cause in Cause if cause.kind == "cost"},  # Only a baseline fails these.
}


@dataclass(frozen=True)
class EmulatedFault:
    """A narrow fault of an emulated driver, and what the suite must say about it."""

    name: str
    summary: str
    route: str
    when: str  # The driver's step, and conditions in the syntax of common/fault.h.
    effect: str  # With its argument, if it takes one.
    cause: Cause
    # Globs over the ids that must fail, without the route. `!glob` spares some.
    cases: str = ""  # Empty for a fault that keeps the route from opening.
    blame: str = "sharing"
    also: Mapping[str, Cause] = field(default_factory=dict)  # Those where it shows otherwise.
    second_cause: Cause | None = None
    quirk: str = ""  # That of the driver which has it. Switching the fault on brings that too.

    @property
    def is_vulkans(self) -> bool:
        """Whether it needs the Vulkan layer in every instance."""
        return self.step in ("conversion", "vulkan-import", "last-instance")

    @property
    def needs_wrapper(self) -> bool:
        in_egl = self.route.startswith(("vk-gl", "egl-image", "dmabuf"))
        return (in_egl and not self.is_vulkans) or "refilled=" in self.when

    @property
    def step(self) -> str:
        return self.when.split()[0]

    @property
    def status(self) -> str:
        """The status of the affected cases, or `UNAVAILABLE` if the route cannot open."""
        return _STATUSES.get(self.cause, "mismatch") if self.cases else UNAVAILABLE

    @property
    def description(self) -> str:
        """What the C side reads."""
        effect, _, value = self.effect.partition(" ")
        route = _AS_DRIVERS_SEE_IT.get(self.route, self.route)
        head = f"route={route} step={self.step} effect={effect} value={value or 0}"
        return " ".join([head, *self.when.split()[1:]])

    def cause_in(self, case_id: str) -> Cause | None:
        """What the suite must find in this case, or None if the fault does not reach it."""
        globs = self.cases.split()

        def matches(glob: str) -> bool:
            return fnmatchcase(case_id, f"{self.route}/{glob}")

        if any(matches(glob[1:]) for glob in globs if glob.startswith("!")):
            return None
        otherwise = (cause for glob, cause in self.also.items() if matches(glob))
        return next(otherwise, self.cause if any(map(matches, globs)) else None)
