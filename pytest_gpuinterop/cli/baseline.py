"""`gpuinterop baseline`."""

import argparse
from collections.abc import Callable
from fnmatch import fnmatchcase
from pathlib import Path

from pytest_gpuinterop.base.errors import BadInput
from pytest_gpuinterop.base.names import some_names
from pytest_gpuinterop.base.records import CaseRecord, Results, is_own_test
from pytest_gpuinterop.cli.options import add_label_option, check_label, words
from pytest_gpuinterop.gate.baseline_update import PATIENCE, Update
from pytest_gpuinterop.gate.comparison import Change, Snapshot, compare
from pytest_gpuinterop.gate.judge import read_judged
from pytest_gpuinterop.reports.changes import add_events
from pytest_gpuinterop.reports.faults import faults_of
from pytest_gpuinterop.reports.outline import Outline
from pytest_gpuinterop.reports.summary import caveats
from pytest_gpuinterop.reports.text import counted, printable
from pytest_gpuinterop.results.journal import sole_writer
from pytest_gpuinterop.results.own_records import unescaped, with_parents
from pytest_gpuinterop.triage.changes import events_of

_LONGEST_NOTE = 500
_SELECTIONS = {
    "fault": "the cases of these faults, by their names in a report",
    "cause": "failures with these causes, such as rows-flipped, refused or crash",
    "change": "these kinds of change, such as fixed, now-supported, new or corrected",
    "route": "these routes",
    "format": "these formats",
    "target": "these targets",
    "case": "these case ids, or node ids of your own tests",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("results", type=Path, metavar="RESULTS", help="from --gpu-results or `gpuinterop merge`")
    add("--file", type=Path, required=True, help="the baseline to write or update")
    for name, meaning in _SELECTIONS.items():
        add(f"--{name}", action="extend", type=words, metavar="GLOBS", help=f"only {meaning}")
    add("--note", metavar="TEXT", help="for the accepted failures, such as a link to the bug")
    add("--dry-run", action="store_true", help="say what would be accepted, and write nothing")
    add_label_option(parser, "RESULTS")
    parser.epilog = "Exits 4, and writes nothing, unless RESULTS is a whole and sound run."


def run(args: argparse.Namespace) -> int:
    if args.note is not None and not 0 < len(args.note.strip()) <= _LONGEST_NOTE:
        raise BadInput(f"--note needs a text of 1 to {_LONGEST_NOTE} characters.")
    results = read_judged(args.results)
    check_label(args, str(args.results), results)
    _check_sound(args.results, results)
    with sole_writer(args.file, PATIENCE):
        update = Update(args.file, results, keeps_fails_file=True)
        old = Snapshot.of_baseline(str(args.file), update.before)
        old.is_run = not args.file.exists()  # Then no failure is a regression.
        changes = compare(old, Snapshot.of_run(str(args.results), results)).changes
        gone = [CaseRecord.named(test, "unsupported") for test in sorted(update.vanished)]
        wanted = _selection(args, [*results.cases, *gone], changes)
        update.accept(wanted)
        update.removed = {test.id for test in gone if wanted(test)}
        noted = update.annotate(printable(" ".join(args.note.split()))) if args.note else 0
        if args.note and not noted:
            raise BadInput("--note: the selection has no failure to put it on.")
        remarks = [] if args.dry_run else update.write()
    print(_account(args, update, changes, noted, remarks), end="")
    return 0


def _check_sound(path: Path, results: Results) -> None:
    if not results.complete:
        raise BadInput(f"{path} is cut off, and only a whole run may go into a baseline.")
    if results.run.shard:
        raise BadInput(f"{path} is only a shard. Join the shards with `gpuinterop merge` first.")
    for flaw in results.flaws:
        raise BadInput(f"{path} failed as a whole, so it may not go into a baseline. {flaw.text}")


def _selection(
    args: argparse.Namespace, cases: list[CaseRecord], changes: list[Change]
) -> Callable[[CaseRecord], bool]:
    """A case must match every option. Each glob must match something, or it is a slip."""
    word_of = {change.id: change.word for change in changes}
    faults = faults_of(cases) if args.fault else []
    fault_of = {case.id: fault.name for fault in faults for case in fault.cases}

    def value(name: str, case: CaseRecord) -> str:
        special = {"change": word_of.get(case.id), "fault": fault_of.get(case.id), "case": case.id}
        return (special[name] if name in special else getattr(case, name)) or ""

    chosen = cases
    for name in _SELECTIONS:
        known = dict.fromkeys(filter(None, (value(name, case) for case in cases)))
        wanted: set[str] = set()
        for glob in getattr(args, name) or ():
            found = [each for each in known if _matches(each, glob)]
            if not found:
                has = some_names(known) or "none"
                raise BadInput(f"--{name}: nothing matches {glob[:200]!r}. The run has {has}.")
            wanted.update(found)
        chosen = [case for case in chosen if not wanted or value(name, case) in wanted]
    if not chosen:
        raise BadInput("No case matches all of the selections: widen one.")
    ids = {case.id for case in chosen}
    return lambda case: case.id in ids


def _matches(name: str, glob: str) -> bool:
    """A node id's brackets are its own, and a file, class or function stands for all in it."""
    if not is_own_test(name):
        return fnmatchcase(name, glob.rpartition("::")[2])
    glob = unescaped(glob).lower().replace("[", "[[]")
    return any(fnmatchcase(each.lower(), glob) for each in with_parents(name))


def _account(
    args: argparse.Namespace, update: Update, changes: list[Change], noted: int, remarks: list[str]
) -> str:
    outline, pending = Outline(), {case.id for case in update.pending}
    outline.items("", caveats(update.results))
    pending |= update.vanished - update.removed
    accepted = [x for x in changes if x.id in update.accepted or x.id in update.removed]
    left = [change for change in changes if change.id in pending]
    titles = ("Would accept" if args.dry_run else "Accepted", "Still to review")
    for title, part in zip(titles, (accepted, left), strict=True):
        if part:
            outline.heading(title)
            add_events(outline, update.results.run, events_of(part, update.results.cases))
    done = f"{'Would accept' if args.dry_run else 'Accepted'} {counted(len(accepted), 'change')}"
    note = f", with the note on {counted(noted, 'case')}" if noted else ""
    outline.items(f"{done} into {args.file}{note}. Still to review: {len(left):,}.", remarks)
    return str(outline)
