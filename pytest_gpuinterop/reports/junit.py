"""JUnit's XML for any results file, with a suite for each route and a class for each format."""

from collections import Counter
from collections.abc import Iterable
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from pytest_gpuinterop.base.records import CaseRecord, Results, RunRecord, is_own_test
from pytest_gpuinterop.gate.rules import explain
from pytest_gpuinterop.reports import summary
from pytest_gpuinterop.reports.text import printable, printable_problem
from pytest_gpuinterop.results.own_records import own_route
from pytest_gpuinterop.triage import grouped

_COUNTS = {"failures": "failure", "errors": "error", "skipped": "skipped"}


def junit_report(results: Results) -> str:
    run, root = results.run, Element("testsuites", name="gpuinterop")
    _add_the_run(SubElement(root, "testsuite", name="gpuinterop"), results)
    for cases in grouped(results.cases, lambda case: case.route):
        suite = SubElement(
            root, "testsuite", name=printable(summary.route_title(run, cases[0].route))
        )
        suite.set("time", f"{sum(case.seconds for case in cases):.3f}")
        suite.extend(_test_case(case, run) for case in cases)
    for suite in root:
        suite.attrib |= {"timestamp": printable(run.started), "hostname": printable(run.machine)}
    for parent in (*root, root):
        tags = Counter(each.tag for each in parent.iter())
        counts = {"tests": "testcase", **_COUNTS}
        parent.attrib |= {name: str(tags[tag]) for name, tag in counts.items()}
    indent(root, "")
    return f'<?xml version="1.0" encoding="utf-8"?>\n{tostring(root, encoding="unicode")}\n'


def _add_the_run(suite: Element, results: Results) -> None:
    """One test fails if the run did as a whole, so that no reader of the file sees it as green."""
    _add_properties(suite, (("caveat", printable(line)) for line in summary.caveats(results)))
    test = SubElement(suite, "testcase", classname="gpuinterop", name="the-run-itself")
    problems = summary.problems(results) or ([] if results.complete else ["The run is cut off."])
    if problems:
        failure = SubElement(test, "failure", message=printable(problems[0]))
        failure.text = "\n".join(map(printable_problem, problems))


def _test_case(case: CaseRecord, run: RunRecord) -> Element:
    own = is_own_test(case.id)
    group = case.id.partition("::")[0].removesuffix(".py").replace("/", ".") if own else case.format
    names = {"classname": f"gpuinterop.{case.route}.{group}", "name": case.id}
    test = Element("testcase", {key: printable(text) for key, text in names.items()})
    test.set("time", f"{case.seconds:.3f}")
    route = own_route(case) if own else run.routes.get(case.route)
    _add_properties(test, summary.junit_properties(case, run, route))
    message = printable(": ".join(filter(None, (explain(case), case.diagnosis))) or case.status)
    if case.fails_run:
        failure = SubElement(test, "error" if case.status == "error" else "failure")
        failure.attrib["message"], failure.text = message, summary.failure_text(case, run)
    elif case.status != "pass":  # Unsupported, or a known failure.
        SubElement(test, "skipped", message=message)
    return test


def _add_properties(parent: Element, properties: Iterable[tuple[str, object]]) -> None:
    SubElement(parent, "properties").extend(
        Element("property", name=name, value=str(value)) for name, value in properties
    )
