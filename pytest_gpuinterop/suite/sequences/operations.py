"""The steps of a sequence: the operations that a route's promises allow, and when each is legal.

The model's state is a set of facts. Those of one object are:

    made       its original exists          handle     the guest's handle exists
    mutable    that can get new storage     viewed     the guest's view exists
    bound      it is left bound at home     writable   the peer did not say that it only reads
    shared     it has a guest               held       the peer has acquired it
    earlier    it has older handles too     in-second  the second peer context has known it

Those of the whole run are in `RUN_FACTS`. "!fact" says that a fact does not hold.
"""

from functools import cache
from typing import NamedTuple

from pytest_gpuinterop.apis.resource import Spec
from pytest_gpuinterop.formats import FORMATS, TARGETS
from pytest_gpuinterop.routes.base import BaseRoute, SequencedRoute, has_mutable_storage, shares

OBJECTS = ("a", "b", "c")
USUAL_KIND, MUTABLE_KIND = "2d", "mutable"

_KINDS = {
    # A format, a target, and whether it can be given new storage.
    USUAL_KIND: ("rgba8", "2d", False),
    "buffer": ("r32ui", "buffer", False),
    "renderbuffer": ("rgba8", "renderbuffer", True),
    MUTABLE_KIND: ("rgba8", "2d", True),
    "mutable-buffer": ("r32ui", "buffer", True),
    "float": ("rgba32f", "2d", False),
    **{name: ("rgba8", name, False) for name in ("2d-mip0", "2d-mip1", "2d-array", "3d", "cube")},
}


class Step(NamedTuple):
    """An operation on an object. `how` is a kind, a peer, a sync or a method; empty is plainest."""

    operation: str
    object: str = ""
    how: str = ""

    def __str__(self) -> str:
        return "_".join(filter(None, self))


@cache
def kinds_of(route: type[BaseRoute]) -> dict[str, Spec]:
    kinds = {}
    for name, (format_name, target_name, mutable) in _KINDS.items():
        fmt, target = FORMATS[format_name], TARGETS[target_name]
        if shares(route, route.peers[0], fmt, target) and mutable <= has_mutable_storage(route):
            kinds[name] = Spec(fmt, target, target.size, target.levels, target.level, mutable)
    return kinds


def usual_kind(route: type[BaseRoute]) -> str:
    return next(iter(kinds_of(route)))


RUN_FACTS = frozenset(("second-context", "other-context", "other-thread", "left", "second-peer"))
WRITES = ("write", "write-part", "slow-write")


class Operation(NamedTuple):
    """Something that an application may do. `needs` and `changes` are facts, between spaces."""

    name: str
    sentence: str  # With {home}, {peer}, {owner}, {guest}, {handle} and {it} for the object.
    needs: str = ""
    changes: str = ""  # "~fact" turns one over.
    on_object: bool = True  # Or else what it needs of an object, it needs of every one.


def _uses(side: str, needs: str, to_write: str = "") -> list[Operation]:
    who, writing = f"{{{side}}}", f"{to_write} {needs}"
    return [
        Operation(f"{side}-write", f"{who} writes all of {{it}}", writing),
        Operation(f"{side}-write-part", f"{who} writes the middle of {{it}}", writing),
        Operation(
            f"{side}-slow-write", f"{who} writes {{it}} behind work that still runs", writing
        ),
        Operation(f"{side}-read", f"{who} reads {{it}}", needs),
        Operation(
            f"{side}-slow-read", f"{who} starts to read {{it}} behind work that still runs", needs
        ),
    ]


def _roaming(route: type[SequencedRoute]) -> list[Operation]:
    """Operations on contexts, threads and queues."""
    # A window system may insist that contexts are made and destroyed on the main thread.
    main = "!left !other-thread"
    sharing = "" if route.promises.in_any_context else "!other-context"
    emptied = "!earlier !shared !made" if route.owner == "peer" else "!earlier !shared"
    contexts = [
        ("open-context", "{home} makes a second context with the same objects",
         f"!second-context {main}", "second-context"),
        ("switch-context", "{home} makes its other context current",
         "second-context !left", "~other-context"),
        ("close-context", "{home} destroys its second context",
         f"second-context !other-context {main}", "!second-context"),
    ]  # fmt: skip
    rows = contexts * route.home.stateful + [
        ("switch-thread", "the application goes on in its other thread", "", "~other-thread"),
        # An OpenCL context should not outlive the GL one that it was made from.
        ("open-peer", "{peer} makes a second context, for what is shared from now on",
         f"!second-peer !other-context {main}", "second-peer"),
        ("close-peer", "{peer} destroys its second context",
         f"second-peer {emptied} {sharing} {main}", "!second-peer !in-second"),
    ]  # fmt: skip
    if route.promises.with_no_context:
        rows += [
            ("leave-context", "{home} is left with no current context", "!held !left", "left"),
            ("take-context", "{home} makes its context current again", "left", "!left"),
        ]
    if route.peers[0].queues:
        rows.append(("switch-queue", "{peer} goes on in its other queue", "", ""))
    return [Operation(*row, on_object=False) for row in rows]


@cache
def operations_of(route: type[SequencedRoute]) -> dict[str, Operation]:
    promises, peer_owns = route.promises, route.owner == "peer"
    sharing = "" if promises.in_any_context else "!other-context"
    unshared = "!earlier !shared"
    at_home = f"{'shared viewed' if peer_owns else 'made'} !held !left"
    unbound = "!bound" if peer_owns else ""  # A binding would keep the view after its handle.
    linked, unlinked = "shared handle viewed", "!shared !handle !viewed !writable"
    rows = [
        ("make", "{owner} makes {it} and fills it", "!shared !made !left", "made"),
        ("delete", "{owner} deletes {it}",
         f"made {'' if route.outlives_home else unshared} !held !left", "!made !mutable"),
        *([
            ("bind", "{home} leaves {it} bound and attached",
             f"!bound {at_home} !other-context", "bound"),
            ("unbind", "{home} unbinds {it}", "bound !left !other-context", "!bound"),
        ] if route.home.stateful else []),
        ("share", "{guest} gets a new {handle} for {it}",
         f"made !shared {sharing}", f"{linked} writable"),
        ("unshare", "{guest} lets go of {it}", f"shared !held {unbound} {sharing}", unlinked),
        ("acquire", "{it} is handed to {peer}",
         f"{'made' if peer_owns else ''} shared viewed !held {sharing}", "held"),
        ("release", "{it} is handed back to {home}", f"held {sharing}", "!held"),
    ]  # fmt: skip
    optional = [
        (has_mutable_storage(route), "respecify", "{owner} gives {it} new storage and fills it",
         f"mutable {unshared} !left", ""),
        (promises.orphans, "orphan", "{owner} gives {it} new storage while it is shared",
         "mutable shared viewed !held", f"earlier {unlinked}"),
        (route.access_flags, "share-read-only", "{guest} gets a read-only {handle} for {it}",
         f"made !shared {sharing}", linked),
        (promises.shares_twice, "share-again", "{guest} gets one more {handle} for {it}",
         f"made shared viewed !held {unbound}", "earlier writable"),
        (promises.threads, "share-at-once",
         "{guest} gets a new {handle} for {it} while other threads get theirs",
         f"made !shared !left {sharing}", f"{linked} writable"),
        (promises.orphans or promises.shares_twice, "earlier-read",
         "{guest} reads {it} through each earlier {handle}", "earlier !held", ""),
        (promises.orphans or promises.shares_twice, "earlier-unshare",
         "{guest} lets go of each earlier {handle} of {it}",
         f"earlier {'!held' if peer_owns else ''}", "!earlier"),
        (promises.has_views, "drop-view", "{guest} deletes its view of {it} and keeps the {handle}",
         f"shared viewed !held {unbound}", "!viewed"),
        (promises.has_views, "new-view", "{guest} makes a new view of {it} from the {handle}",
         "handle !viewed", "viewed"),
        (promises.views_outlive_handle, "drop-handle", "the {handle} of {it} is destroyed",
         "handle", "!handle"),
        (promises.moves_views, "move-view",
         "{owner} replaces {it}, and {guest} puts its old view on the new {handle}",
         "made shared viewed !held !bound", "handle"),
        (promises.moves_views, "orphan-view",
         "{guest} gives its view of {it} storage of its own, fills that and deletes it",
         "shared viewed !held", "!viewed"),
    ]  # fmt: skip
    operations = [
        *(Operation(*row) for row in rows),
        *(Operation(*row[1:]) for row in optional if row[0]),
        *_uses("home", at_home),
        *_uses("peer", "held", "writable"),
        *_roaming(route),
    ]
    return {operation.name: operation for operation in operations}


# The operations that bring each fact about. The first that the route has is used.
REMEDIES = {
    "made": "make", "!made": "delete", "mutable": "make",
    "shared": "share", "!shared": "unshare", "handle": "share", "writable": "share",
    "viewed": "new-view", "!viewed": "drop-view",
    "held": "acquire", "!held": "release",
    "bound": "bind", "!bound": "unbind",
    "earlier": "share-again orphan", "!earlier": "earlier-unshare",
    "second-context": "open-context", "!second-context": "close-context",
    "!other-context": "switch-context", "!other-thread": "switch-thread",
    "left": "leave-context", "!left": "take-context",
    "second-peer": "open-peer", "!second-peer": "close-peer",
}  # fmt: skip
