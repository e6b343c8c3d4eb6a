"""Which Vulkan image to make for a `Spec`."""

import operator
from collections.abc import Sequence
from typing import NamedTuple
from weakref import WeakKeyDictionary

from pytest_gpuinterop.apis.external import RENDER, SAMPLE, STORE, ExternalMemory
from pytest_gpuinterop.apis.handles import OPAQUE
from pytest_gpuinterop.apis.resource import FEW_USES, Box, Spec, whole_samples
from pytest_gpuinterop.apis.vulkan.calls import vk
from pytest_gpuinterop.apis.vulkan.instance import (
    FORMATS_4444,
    ImageKind,
    ImageLimits,
    PhysicalDevice,
    format_number,
)
from pytest_gpuinterop.base.errors import Unsupported
from pytest_gpuinterop.formats import Shape, Target

_DIMENSIONS = {Shape.LINE: "1D", Shape.VOLUME: "3D"}
_FEATURES = {RENDER: "COLOR_ATTACHMENT", SAMPLE: "SAMPLED_IMAGE", STORE: "STORAGE_IMAGE"}
USES = (
    # A usage flag, and the format features of which it needs one.
    ("TRANSFER_SRC", ("TRANSFER_SRC",)),
    ("TRANSFER_DST", ("TRANSFER_DST",)),
    ("SAMPLED", ("SAMPLED_IMAGE",)),
    ("COLOR_ATTACHMENT", ("COLOR_ATTACHMENT",)),
    ("DEPTH_STENCIL_ATTACHMENT", ("DEPTH_STENCIL_ATTACHMENT",)),
    ("INPUT_ATTACHMENT", ("COLOR_ATTACHMENT", "DEPTH_STENCIL_ATTACHMENT")),
    ("STORAGE", ("STORAGE_IMAGE",)),
)


class ImagePlan(NamedTuple):
    """An image that the driver claims, with its limits and its format's features."""

    kind: ImageKind
    limits: ImageLimits
    features: int


class Region(NamedTuple):
    """A box in Vulkan's terms, where the third axis is either depth or layers."""

    offset: tuple[int, int, int]
    extent: tuple[int, int, int]
    first_layer: int
    layers: int

    @classmethod
    def of(cls, target: Target, box: Box) -> "Region":
        if target.is_volume:
            return cls((box.x, box.y, box.z), (box.width, box.height, box.depth), 0, 1)
        return cls((box.x, box.y, 0), (box.width, box.height, 1), box.z, box.depth)

    @property
    def corners(self) -> list[Sequence[int]]:
        return [self.offset, [sum(pair) for pair in zip(self.offset, self.extent, strict=True)]]


def dimensions(target: Target) -> str:
    return _DIMENSIONS.get(target.shape, "2D")


# A cache that held its keys would keep every device that was ever opened.
_plans: WeakKeyDictionary[PhysicalDevice, dict[object, ImagePlan | None]] = WeakKeyDictionary()


def _widest_plan(
    physical: PhysicalDevice,
    name: str,
    target: Target,
    linear: bool,
    exported: bool,
    handle_type: str,
    unfit_for: tuple[str, ...],
    few_uses: bool,
) -> ImagePlan | None:
    """The image with every usage that the driver allows it, which is what an importer assumes."""
    if name.startswith("A4") and FORMATS_4444 not in physical.extensions:
        return None
    number = format_number(name)
    claimed = physical.format_features(number)
    features = claimed.linear if linear else claimed.optimal
    flags = vk.VK_IMAGE_CREATE_MUTABLE_FORMAT_BIT  # An importer may make any view of it.
    if target.is_cube:
        flags |= vk.VK_IMAGE_CREATE_CUBE_COMPATIBLE_BIT
    tiling = vk.VK_IMAGE_TILING_LINEAR if linear else vk.VK_IMAGE_TILING_OPTIMAL
    kind = ImageKind(number, getattr(vk, f"VK_IMAGE_TYPE_{dimensions(target)}"), tiling, 0, flags)
    if handle_type != OPAQUE:  # It is as Direct3D made it: of one format, and for its own uses.
        kind = kind._replace(flags=0, imported=True, handle_type=handle_type)
        for use in unfit_for:
            features &= ~getattr(vk, f"VK_FORMAT_FEATURE_{_FEATURES[use]}_BIT")
    if few_uses:  # Of one format, and never an attachment.
        kind = kind._replace(flags=kind.flags & ~vk.VK_IMAGE_CREATE_MUTABLE_FORMAT_BIT)
        features &= ~vk.VK_FORMAT_FEATURE_COLOR_ATTACHMENT_BIT
        features &= ~vk.VK_FORMAT_FEATURE_DEPTH_STENCIL_ATTACHMENT_BIT
    return widest_usage(physical, kind, features, target.samples, exported)


def widest_usage(
    physical: PhysicalDevice, kind: ImageKind, features: int, samples: int, exported: bool
) -> ImagePlan | None:
    stores = samples == 1 or physical.features.shaderStorageImageMultisample
    plan = None
    for use, needs in USES:
        allowed = any(features & getattr(vk, f"VK_FORMAT_FEATURE_{need}_BIT") for need in needs)
        if not allowed or (use == "STORAGE" and not stores):
            continue
        wider = kind._replace(usage=kind.usage | getattr(vk, f"VK_IMAGE_USAGE_{use}_BIT"))
        limits = physical.image_limits(wider, exported)
        if limits and limits.sample_counts & samples:
            kind, plan = wider, ImagePlan(wider, limits, features)
    return plan


def plan_image(
    physical: PhysicalDevice, spec: Spec, exported: bool, memory: ExternalMemory | None = None
) -> ImagePlan:
    """Raises `Unsupported` for an image that the driver does not claim."""
    linear, verb = spec.linear, "export" if exported else "make"
    origin: tuple[str, tuple[str, ...]] = OPAQUE, ()
    if memory and memory.handle_type != OPAQUE:
        origin, verb = (memory.handle_type, tuple(memory.unfit_for)), "import Direct3D's"
    asked = (str(spec.format.vk), spec.target, linear, exported, *origin, spec.variant == FEW_USES)
    known = _plans.setdefault(physical, {})
    if asked not in known:
        known[asked] = _widest_plan(physical, *asked)
    plan = known[asked]
    what = f"{'linear ' if linear else ''}{spec.target.name} images of {spec.format.vk}"
    if plan is None:
        raise Unsupported(f"Vulkan does not claim to {verb} {what}")
    if spec.usage:
        flags = plan.kind.flags & ~vk.VK_IMAGE_CREATE_MUTABLE_FORMAT_BIT
        plan = plan._replace(kind=plan.kind._replace(usage=spec.usage, flags=flags))
    return within_limits(plan, spec, what)


def within_limits(plan: ImagePlan, spec: Spec, what: str) -> ImagePlan:
    """Raises `Unsupported` for a size that Vulkan does not allow such images."""
    if spec.size != whole_samples(spec.format, spec.size):
        raise Unsupported(f"in Vulkan, the size of {what} is a multiple of their subsampling")
    whole, limits = Region.of(spec.target, spec.in_texels(spec.box(0))), plan.limits
    wanted = (*whole.extent, whole.layers, spec.levels)
    most = (*limits.extent, limits.layers, limits.levels)
    if any(map(operator.gt, wanted, most)):
        raise Unsupported(
            f"Vulkan limits {what} to {'x'.join(map(str, limits.extent))}, "
            f"with {limits.layers} layers and {limits.levels} levels"
        )
    return plan
