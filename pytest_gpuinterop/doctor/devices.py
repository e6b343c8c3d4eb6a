"""What follows from the list of devices: which are one GPU, and which are no GPU."""

import re
from dataclasses import dataclass

from pytest_gpuinterop.apis.registry import PROBED, catalogue_of
from pytest_gpuinterop.capabilities.listing import Device


@dataclass
class SameGPU:
    """Devices of the list that are one piece of hardware."""

    devices: list[int]  # Counted from 1.
    evidence: str


def same_gpu(devices: list[Device]) -> list[SameGPU]:
    """By UUID. A device that gives none joins the only group with its name, as a guess."""
    groups: dict[str, list[int]] = {}
    names = [re.split(r"/PCI|/SSE| \((?!R\)|TM\))", each.device)[0].lower() for each in devices]
    uuids = [each.uuid if each.uuid.strip("0") else "" for each in devices]
    for index, name in enumerate(names):
        namesakes = [n for n, other in enumerate(names) if other == name]
        known = {uuids[n] for n in namesakes if uuids[n]}
        kinds = [(devices[n].api, devices[n].window) for n in namesakes]
        twins = len(known) > 1 or len(set(kinds)) < len(kinds)
        guess = f"alone {index}" if twins else next(iter(known), name)
        groups.setdefault(uuids[index] or guess, []).append(index)
    return [
        SameGPU(
            [n + 1 for n in members],
            f"UUID {key}" if all(uuids[n] for n in members) else "probably: the names agree",
        )
        for key, members in groups.items()
        if len(members) > 1
    ]


def software_advice(devices: list[Device]) -> list[str]:
    """For each API that has a remedy, if the first device of one of its set-ups is not a GPU."""
    gpus = [each for each in devices if not (each.software or each.emulated)]
    advice = []
    for name, api in PROBED.items():
        first = {each.window: each for each in reversed(devices) if each.api == name}
        soft = sorted(setup for setup, each in first.items() if each.software)
        if soft and (remedy := catalogue_of(name).software_remedy):
            where = f" on {' and '.join(soft)}" if api.setups else ""
            fact = f"{api.title}{where} is a software renderer, {first[soft[0]].device}"
            fact += f", although {gpus[0].title} is a GPU" if gpus else ""
            advice.append(f"{fact}. Results from it say nothing of a GPU's driver. {remedy}.")
    return advice
