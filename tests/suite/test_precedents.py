"""A fault that fails many cases is investigated in few, and no verdict changes."""

from pytest_gpuinterop.formats import codecs
from pytest_gpuinterop.suite.matrix import cases
from pytest_gpuinterop.suite.precedents import Precedents
from pytest_gpuinterop.suite.verdict import BY_PRECEDENT, run_case
from tests.suite.host_route import HostRoute

FORMATS = ("r8", "rg16i", "rgba8", "rgba32ui")


def flipping_take(route, pair):
    HostRoute.take(route, pair)
    pair.peer.codes = pair.peer.codes[:, :, ::-1].copy()


def halving_one_format(fmt, codes):
    return codecs.to_values(fmt, codes // 2 if fmt.name == "rgba32ui" else codes)


def records(side, precedents, **behaviour):
    route = type("Faulty", (HostRoute,), behaviour)(side)
    plain = (it for it in cases(type(route), "default") if it.format in FORMATS)
    chosen = [case for case in plain if case.spec.variant in ("", "1x1", "reused", "mutable")]
    return [run_case(route, case, 0, precedents=precedents) for case in chosen]


def words(found):
    return [(it.id, it.status, it.cause, it.second_cause, it.blame) for it in found]


def test_precedents_change_no_status_cause_or_blame(side):
    faults = {"take": flipping_take, "convert": staticmethod(halving_one_format)}
    sparing, thorough = records(side, Precedents(), **faults), records(side, None, **faults)
    assert words(sparing) == words(thorough)
    failed = [record for record in sparing if record.status == "mismatch"]
    spared = [record for record in failed if BY_PRECEDENT in record.details]
    assert {record.blame for record in failed} == {"sharing", "numpy"}
    assert len(spared) > len(failed) / 3
    assert not any(record.pictures for record in spared)
    assert all(record.pictures for record in failed if record not in spared)


def test_a_failure_that_comes_and_goes_is_always_repeated(side):
    seen = []

    def take(route, pair):
        seen.append(pair)
        (flipping_take if len(seen) % 3 == 0 else HostRoute.take)(route, pair)

    found = records(side, Precedents(), take=take)
    failed = [it for it in found if it.status == "mismatch" and not it.id.endswith("reused")]
    assert len(failed) > 10
    assert all("intermittent" in record.diagnosis for record in failed)
