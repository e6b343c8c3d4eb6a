"""The vocabulary of diagnosis: what happened, and which kind of fault that is."""

from enum import Enum


class Cause(str, Enum):
    """What a failure looks like. The value is the word in results files."""

    kind: str

    def __new__(cls, word: str, kind: str = "") -> "Cause":
        member = str.__new__(cls, word)
        member._value_ = word
        member.kind = kind
        return member

    def __str__(self) -> str:
        return str(self.value)

    CHANNELS_PERMUTED = "channels-permuted", "channel"
    CONSTANT_CHANNEL = "constant-channel", "channel"
    BITS_ROTATED = "bits-rotated", "channel"
    BYTES_SWAPPED = "bytes-swapped", "channel"
    UV_SWAPPED = "uv-swapped", "channel"
    PADDING_SHOWN = "padding-shown", "channel"
    ROWS_FLIPPED = "rows-flipped", "pitch"
    WRONG_PITCH = "wrong-pitch", "pitch"
    SHIFTED = "shifted", "pitch"
    PLANE_OFFSET = "plane-offset", "pitch"
    TRUNCATED = "truncated", "pitch"
    WRONG_DESCRIPTOR = "wrong-descriptor", "pitch"
    TILED = "tiled", "tiling"
    COMPRESSION = "compression", "tiling"
    OTHER_LEVEL = "other-level", "subres"
    OTHER_LAYER = "other-layer", "subres"
    OTHER_OBJECT = "other-object", "state"
    OVERWRITTEN = "overwritten", "subres"
    STALE = "stale", "stale"
    LOST_WRITE = "lost-write", "stale"
    OLD_COPY = "old-copy", "stale"
    ZEROS = "zeros", "data"
    SIGN_MISREAD = "sign-misread", "conversion"
    NORMALISATION_MISREAD = "normalisation-misread", "conversion"
    SRGB_APPLIED = "srgb-applied", "conversion"
    SRGB_MISSED = "srgb-missed", "conversion"
    LOW_BITS_LOST = "low-bits-lost", "conversion"
    THROUGH_FLOAT = "through-float", "conversion"
    WRONG_MATRIX = "wrong-matrix", "conversion"
    WRONG_RANGE = "wrong-range", "conversion"
    UNEXPLAINED = "unexplained", "data"
    STATE_CHANGED = "state-changed", "state"
    CONTEXT_LOST = "context-lost", "state"
    WRONG_ERROR_CODE = "wrong-error-code", "state"
    MEMORY_LEAK = "memory-leak", "leak"
    DESCRIPTOR_LEAK = "descriptor-leak", "leak"
    THREAD_LEAK = "thread-leak", "leak"
    HIDDEN_COPY = "hidden-copy", "cost"
    STALL = "stall", "cost"
    SLOWER = "slower", "cost"
    REFUSED = "refused", "refusal"
    CRASH = "crash", "crash"
    HANG = "hang", "hang"
    OTHER_DEVICE = "other-device", "device"
    NO_CONTEXT = "no-context", "context"
    BAD_BINDING = "bad-binding", "binding"


# A route that is unavailable for one of these kinds met a faulty driver, and not a missing one.
DRIVER_FAULTS = (Cause.REFUSED.kind, Cause.CRASH.kind, Cause.HANG.kind)

SYNCHRONISATION = "synchronisation"  # The blame for a failure that waiting on the host cures.

# The causes of an own test's failure that has no diagnosis.
ASSERTION, EXCEPTION = "assertion", "exception"
