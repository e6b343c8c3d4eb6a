"""Telling whether two records of a route are from one build of its drivers."""

import re
from collections.abc import Iterator, Mapping
from pathlib import PureWindowsPath

from pytest_gpuinterop.apis.registry import api_title
from pytest_gpuinterop.base.records import Results, RouteRecord, is_own_route

# A context's version depends on what a test asked for, and not on the driver.
_CONTEXT_VERSION = re.compile(r"^[\d.]+ (\(\w+ Profile\) )?")

Build = Mapping[str, str]  # Facts by their names. Only a fact that two records have can differ.


def build_of(route: RouteRecord) -> Build:
    """Equal for two GPUs of one model, and for one build in two folders."""
    facts = {"it": "available" if route.available else "unavailable"}
    for index, driver in enumerate(route.drivers):
        title = ("the peer's " if index else "") + api_title(driver["api"])
        version = _CONTEXT_VERSION.sub("", driver["version"])
        facts[title] = f"{driver['vendor']} {driver['device']} {version}"
        for place, each in enumerate(driver.get("libraries", ())):
            name = PureWindowsPath(each["path"]).name  # It knows both separators.
            facts[name] = f"build {each['build_id']}"
            if not place:  # Another build's may have another name.
                facts[f"{title} library"] = facts.pop(name)
    if route.available:
        facts["its kind"] = ", ".join(route.marks) or "a GPU's own driver"
    if route.gpus:
        facts["the kernel driver"] = route.kernel_driver
    return facts


def builds_in(results: Results) -> dict[str, Build]:
    """Those of the suite's routes, and of all that the user's own tests have opened."""
    found: dict[str, Build] = {}
    for test in results.cases:
        for name, route in (test.ran_on or {}).items():
            if route.available:
                found[name] = {**found.get(name, {}), **build_of(route)}
    routes = results.run.routes.items()
    return found | {name: set_up_build(it) for name, it in routes if not is_own_route(name)}


def set_up_build(route: RouteRecord) -> Build:
    """`build_of`, with the set-up, which all cases of one run must share."""
    return {**build_of(route), **({"its set-up": route.window} if route.available else {})}


def differences(old: Mapping[str, Build], new: Mapping[str, Build]) -> Iterator[str]:
    """A clause for each route that both have, and whose build differs."""
    for name, facts in old.items():
        now = new.get(name, {})
        changed = [fact for fact, value in facts.items() if now.get(fact, value) != value]
        if changed:
            yield f"on {name}, {changed[0]} was {facts[changed[0]]}, and is {now[changed[0]]}"


def is_same_build(old: RouteRecord, new: RouteRecord) -> bool:
    """Whether build ids prove it. A file from before 0.6.0 has none."""
    drivers = [*old.drivers, *new.drivers]
    proved = drivers and all(driver.get("libraries") for driver in drivers)
    return bool(proved) and not any(differences({"": build_of(old)}, {"": build_of(new)}))
