"""The verdicts that each release corrected, so that they are not taken for a driver's changes.

A row excuses a change from an older baseline until its line is saved again, so each is kept narrow.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace

from pytest_gpuinterop.base.causes import SYNCHRONISATION, Cause
from pytest_gpuinterop.base.records import FAILING, CaseRecord, is_own_route
from pytest_gpuinterop.gate.baseline import Baseline
from pytest_gpuinterop.gate.baseline_file import Identity
from pytest_gpuinterop.gate.releases import in_order
from pytest_gpuinterop.suite.scenarios.rounds import NEVER_BUSY


@dataclass(frozen=True)
class Correction:
    """A change of verdict. `was`, `now`, `case` and `diagnosis` are regular expressions."""

    release: str
    reason: str
    was: str
    now: str
    case: str = ""
    diagnosis: str = ""
    given: Callable[[Baseline, CaseRecord], bool] = lambda baseline, case: True

    def covers(self, baseline: Baseline, case: CaseRecord) -> bool:
        return bool(
            re.match(self.was, baseline.cases[case.id].status)
            and re.match(self.now, case.status)
            and re.match(self.case, case.id)
            and re.search(self.diagnosis, case.diagnosis or "")
            and self.given(baseline, case)
        )


def _stopped_at_the_descriptor(baseline: Baseline, case: CaseRecord) -> bool:
    cause = baseline.cases[case.id].cause or Cause.WRONG_DESCRIPTOR
    return cause == Cause.WRONG_DESCRIPTOR and not baseline.had_a_pass(
        case.route, case.format, case.target
    )


def _has_known_failures(baseline: Baseline, case: CaseRecord) -> bool:
    held = baseline.cases.items()
    return any(it.status in FAILING and name.startswith(f"{case.route}/") for name, it in held)


def _listed_as(case_id: str, status: str) -> Callable[[Baseline, CaseRecord], bool]:
    return lambda baseline, case: baseline.expected(case_id) == status


CORRECTIONS = (
    Correction(
        "0.2.0",
        "a crash that needs earlier cases is no longer laid on the case that met it",
        was="crash|timeout",
        now="",
        given=lambda baseline, case: bool(case.death_after_others),
    ),
    Correction(
        "0.2.0",
        "what GL can render to unshared, it must render to shared",
        was="unsupported",
        now="refused",
        diagnosis="although it can to a new, unshared one",
    ),
    Correction(
        "0.2.0",
        "GL may decline to make an object only for a reason that its specification gives",
        was="unsupported",
        now="refused",
        diagnosis=r"^gl(Tex(Storage|Image|Buffer)|Renderbuffer|Buffer(Storage|Data))(?!\w*Mem)",
    ),
    Correction(
        "0.2.0",
        'only an error that means "cannot" declines an EGLImage',
        was="unsupported",
        now="refused",
        case="egl-image/",
        diagnosis=r"^(egl|glEGLImage)\w+ failed",
    ),
    Correction(
        "0.2.0",
        'only an error that means "cannot" declines an optional format',
        was="unsupported",
        now="refused",
        case="cl-gl/",
        diagnosis=r"^clCreateFromGL\w+ failed",
    ),
    Correction(
        "0.2.0",
        "images are tried even where GL lists no tiling at all",
        was="unsupported",
        now="",
        case="vk-gl/",
        given=_listed_as("vk-gl/rgba8/2d/gl.upload-to-vk.copy", "unsupported"),
    ),
    Correction(
        "0.2.0",
        "no specification promises this, so it is no longer tested",
        was="",
        now="unsupported",
        diagnosis="^Vulkan does not claim (VK_IMAGE_USAGE_\\w+ for such|writes without a format)"
        "|^OpenGL pads|^depth-stencil is promised for textures only|^the context has neither",
    ),
    Correction(
        "0.2.0",
        "too large a size fails one case, and the others go on to the data",
        was="mismatch",
        now="",
        case="cl-gl/[^/]+/(texture-)?buffer/",
        given=_stopped_at_the_descriptor,
    ),
    Correction(
        "0.2.0",
        "OpenCL leaves the data undefined once GL's object is deleted",
        was="mismatch|refused",
        now="pass",
        case="cl-gl/scenario/delete-gl-first",
    ),
    Correction(
        "0.2.0",
        "a cache that fills, or memory that is freed in batches, is no leak",
        was="mismatch",
        now="pass",
        case="[^/]+/scenario/leak",
    ),
    Correction(
        "0.2.0",
        "a leak shows even where the driver counts video memory in large steps",
        was="pass",
        now="mismatch",
        diagnosis="^video memory grew",
    ),
    Correction(
        "0.2.0",
        "an object that GL need not be able to make is not required to be shared",
        was="refused",
        now="unsupported",
        diagnosis="^OpenGL cannot make such an object",
    ),
    Correction(
        "0.3.0",
        "rounds that never raced the writer are no pass",
        was="pass",
        now="unsupported",
        diagnosis="^the data was right, but the writer had always finished",
    ),
    Correction(
        "0.3.0",
        "the peer is kept busy too, so a missing wait for it shows",
        was="pass",
        now="mismatch",
        case=r"[^/]+/scenario/rounds\..*-to-gl$",
        given=lambda baseline, case: case.blame == SYNCHRONISATION,
    ),
    Correction(
        "0.5.0",
        "a mipmap cannot show a partial write, so this is no longer tested",
        was="mismatch",
        now="unsupported",
        case=r".*\.mipmap/partial$",
    ),
    Correction(
        "0.6.0",
        "a refusal is judged by the plainest object, and not by its error code",
        was="refused",
        now="unsupported",
        diagnosis="^(at step .*, )?(nothing requires |the OpenCL device lacks )",
    ),
    Correction(
        "0.6.0",
        "a driver that takes the plainest object may not refuse one that is like it",
        was="unsupported",
        now="refused",
        case="(egl-image|cl-gl|cuda-gl|vk-cuda|dmabuf|d3d11-)",
        diagnosis=r"(eglCreateImage|glEGLImage|clCreateFrom|cuGraphics|cuExternal|wglDXRegister"
        r"|vkCreateImage)\w* failed",
    ),
    Correction(
        "0.6.0",
        "a packed format is tested in the layout that the driver uses",
        was="mismatch|refused|unsupported",
        now="",
        case="vk-gl(es)?/(rgba4|rgb5_a1)/",
        given=lambda baseline, case: bool(case.layout),
    ),
    Correction(
        "0.6.0",
        "the tiling that is set too late is one that the driver lists",
        was="mismatch",
        now="pass",
        case=r".*/misuse\.late-tiling",
    ),
    Correction(
        "0.6.0",
        "data that another reader gets is no lost write",
        was="mismatch",
        now="mismatch",
        given=lambda baseline, case: case.cause == Cause.OLD_COPY,
    ),
    Correction(
        "0.6.0",
        "a write is read back only after the slow one that it should follow",
        was="pass",
        now="mismatch|unsupported",
        case=r"[^/]+/scenario/overwritten\.",
        given=lambda baseline, case: case.blame == SYNCHRONISATION or case.diagnosis == NEVER_BUSY,
    ),
    Correction(
        "0.6.0",
        "OpenCL's slow writer no longer waits for its own work",
        was="unsupported",
        now="pass|mismatch",
        case=r"[^/]+/scenario/(rounds|second-queue)\..*\.cl-to-",
    ),
    Correction(
        "0.6.0",
        "a slow case keeps to its time, and none is taken to hang without being run",
        was="timeout",
        now="pass|mismatch|refused|unsupported",
    ),
    Correction(
        "0.6.0",
        "a leak scenario keeps to its time",
        was="pass|mismatch",
        now="unsupported",
        diagnosis="^the cycles are too slow",
    ),
    Correction(
        "0.6.0",
        "a driver that adds fences to a dma-buf need not wait for those of others",
        was="",
        now="unsupported",
        diagnosis="does not wait for a dma-buf's own fences$",
    ),
    Correction(
        "0.6.0",
        "sharing must also take a reference",
        was="pass",
        now="mismatch",
        diagnosis="^sharing took a texture from",
    ),
    Correction(
        "0.6.0",
        "tours and walks take more operations",
        was="",
        now="",
        case=r"[^/]+/scenario/sequence\.(tour|walk)\.",
    ),
    Correction(
        "0.6.0",
        "pairs choose among more methods, so others meet the route's known faults",
        was="",
        now="",
        case=r"[^/]+/scenario/sequence\.(?!steps\.)",
        given=_has_known_failures,
    ),
)

# Before the release, the first API's software driver could pass for a GPU beside the second's.
_OVERLOOKED_SOFTWARE = (("0.2.0", "opencl", "opengl"),)


def _predates(release: str, baseline: Baseline, route: str, of_line: str = "") -> bool:
    own = of_line or baseline.release_for(route)
    return own is not None and not is_own_route(route) and in_order(own) < in_order(release)


def correction_of(baseline: Baseline, case: CaseRecord) -> str | None:
    """Why a later release judges this listed case otherwise, if one does."""
    written = baseline.cases[case.id].release
    for each in CORRECTIONS:
        if _predates(each.release, baseline, case.route, written) and each.covers(baseline, case):
            return f"since {each.release}, {each.reason}"
    return None


def hid_fault(baseline: Baseline, topic: str) -> bool:
    """Whether the baseline holds this fault outside a case, in the way that 0.1.0 showed it."""
    route, _, fault = topic.partition("/")
    if not (route in baseline.routes and _predates("0.2.0", baseline, route)):
        return False
    if fault == "opening":
        return not baseline.routes[route].available
    return fault == "crash-after-others" and any(
        held.status == "crash" and case_id.startswith(f"{route}/")
        for case_id, held in baseline.cases.items()
    )


def as_recorded(baseline: Baseline, route: str, now: Identity) -> Identity:
    """`now` as the baseline's release saw it."""
    old = baseline.routes[route]
    for release, overlooked, beside in _OVERLOOKED_SOFTWARE:
        if _predates(release, baseline, route) and beside in old.software:
            now = replace(now, software=[api for api in now.software if api != overlooked])
    return now
