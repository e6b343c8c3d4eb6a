"""Writing a run's results into a baseline, in place, so that the diff is all that changed."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from pytest_gpuinterop.base.cost import Cost
from pytest_gpuinterop.base.errors import BadInput
from pytest_gpuinterop.base.files import write_atomically
from pytest_gpuinterop.base.names import is_glob
from pytest_gpuinterop.base.records import FAILING, CaseRecord, Remark, Results, is_own_test
from pytest_gpuinterop.gate.baseline import Baseline
from pytest_gpuinterop.gate.baseline_file import (
    END,
    WORDS,
    Expectation,
    Identity,
    Line,
    case_line,
    is_empty,
    read_baseline_lines,
    scope_line,
    title_line,
)
from pytest_gpuinterop.gate.corrections import as_recorded
from pytest_gpuinterop.gate.differences import REGRESSIONS, difference, plain_difference
from pytest_gpuinterop.gate.lists import LONGEST_LINE, some
from pytest_gpuinterop.gate.releases import in_order
from pytest_gpuinterop.results import own_records
from pytest_gpuinterop.results.journal import sole_writer

PATIENCE = 60  # Seconds to wait for another process, such as a shard, that saves the same file.
_PAST = "was: "  # Before the note of a failure that is gone.
_FITS_A_LINE = re.compile(r'\w[^,;"#\x00-\x1f]*')


def check_saveable(path: Path) -> None:
    """Refuse, before any case runs, to save over something that is not a baseline."""
    if path.exists():
        read_baseline_lines(path)


def save_baseline(path: Path, results: Results, *, accept: bool = False) -> list[Remark]:
    """Record a sound run, keeping all that it says nothing about. A loss must be accepted."""
    if not results.sound:
        return [Remark.note(f"{path} was not saved, because the run was not sound.")]
    with sole_writer(path, PATIENCE):
        update = Update(path, results)
        update.accept(lambda case: True)
        update.removed = update.vanished
        if (losses := update.losses()) and not accept:
            text = (
                f"{path} was not saved, because it would lose {', and '.join(losses)}. Accept that "
                "with --gpu-accept, or a part of it with `gpuinterop baseline`."
            )
            return [Remark("not saved", text, kind="outdated")]
        return [
            *map(Remark.note, [f"Saved {len(update.accepted)} cases to {path}.", *update.write()])
        ]


def _fits_a_line(name: str) -> bool:
    if is_own_test(name):
        return len(own_records.escaped(name)) <= own_records.LONGEST
    return bool(_FITS_A_LINE.fullmatch(name))


def _lacked_a_route(test: CaseRecord) -> bool:
    return any(not route.available for route in (test.ran_on or {}).values())


@dataclass
class Update:
    """A baseline file, and those of a run's cases that are to go into it."""

    path: Path
    results: Results
    keeps_fails_file: bool = False  # Or else a fails file becomes a full baseline.
    accepted: dict[str, CaseRecord] = field(default_factory=dict)
    removed: set[str] = field(default_factory=set)  # Those of `vanished` whose lines are to go.

    def __post_init__(self) -> None:
        lines = read_baseline_lines(self.path) if self.path.exists() else []
        self._lines = [] if is_empty(lines) else lines
        self.before = Baseline()
        self.before.add(self._lines)
        self._only_failures = self.keeps_fails_file and self.before.is_fails_file
        self._notes: dict[str, str] = {}
        run = self.results.run
        for name in (run.tool, *run.routes, *(case.id for case in self.results.cases)):
            if not _fits_a_line(name):
                raise BadInput(f"The results hold the name {name[:120]!r}, which no line can.")
        self._routes = {name: Identity.of(route) for name, route in run.routes.items()}
        held = self.before.held_routes(run.routes)
        # Recording these as skips would make the next gate accept a driver that does not load.
        self._lost = [n for n, now in self._routes.items() if n in held and not now.available]
        self._lost += sorted(
            {case.route for case in self.results.cases if _lacked_a_route(case)}.intersection(
                self.before.routes.keys() - self._routes.keys()
            )
        )
        self.vanished = self.before.cases.keys() & run.debt.vanished
        usable = [c for c in self.results.cases if c.status in WORDS and c.route not in self._lost]
        # A flake that is recorded as a failure would never fail a run again.
        self._varied = {
            case.id for case in usable if case.gate in ("flake", "known-flake") and self._has(case)
        }
        self._cases = [case for case in usable if case.id not in self._varied]

    def differs(self, case: CaseRecord) -> bool:
        return bool(self._difference(case)) or not self._has(case)

    def losses(self) -> list[str]:
        """What the file guards now, and would not once it is written."""
        before, run = self.before, self.results.run
        passes = [each for each in sorted(self.removed) if before.expected(each) == "pass"]
        implied = "pass" if before.is_fails_file and self._lines else None
        passes += [
            case.id
            for case in self.accepted.values()
            if (before.expected(case.id) or implied) == "pass"
            and difference(before, case, run) in REGRESSIONS
        ]
        drivers = [f"the driver of {name} ({change})" for name, change in self._other_drivers()]
        return [some(passes, "passing case"), *drivers] if passes else drivers

    @property
    def pending(self) -> list[CaseRecord]:
        """The cases that differ from their lines, and have not been accepted."""
        return [c for c in self._cases if c.id not in self.accepted and self.differs(c)]

    def accept(self, wanted: Callable[[CaseRecord], bool]) -> None:
        self.accepted = {case.id: case for case in self._cases if wanted(case)}

    def annotate(self, note: str) -> int:
        """Give a line of text to the accepted changes, or else failures. Counts them."""
        changed = [case for case in self.accepted.values() if self.differs(case)]
        noted = [
            case.id
            for case in changed or self.accepted.values()
            if case.status in FAILING or self._difference(case) in REGRESSIONS
        ]
        text = re.sub(r"([,;] ?)(?=[=+@-])", r"\1'", note)  # No spreadsheet finds a formula.
        self._notes = dict.fromkeys(noted, text)
        return len(noted)

    def write(self) -> list[str]:
        """Returns notes for the user."""
        release = self._release()
        lines = self._case_lines(release)
        if self._only_failures:
            texts = [line.text for line in lines] or ["# No case is known to fail."]
        else:
            count = sum(line.kind == "case" for line in lines)
            body = self._with(self._headers(), lines)
            texts = [title_line(release), *self._scopes(count), *body, f"{END} lines={count}"]
        write_atomically(self.path, (f"{text}\n" for text in texts))
        return list(self._remarks(release))

    def _has(self, case: CaseRecord) -> bool:
        """Whether the file says what to expect of it."""
        return self._only_failures or case.id in self.before.cases

    def _difference(self, case: CaseRecord) -> str | None:
        word = plain_difference(self.before.cases.get(case.id), case)
        return None if word == "noisy" else word

    def _cost_for(self, held: Expectation, case: CaseRecord) -> Cost | None:
        """No two measurements are the same, so a line keeps its own until that is wrong."""
        if held.cost and case.cost and not self._difference(case):
            return held.cost.filled_from(case.cost)
        return case.cost

    def _case_lines(self, release: str) -> list[Line]:
        """The file's lines with the accepted cases, each beside the comments that it had."""
        tool = self.results.run.tool
        # So that no correction for the file's release excuses a line that this one wrote.
        later = tool if tool != release and not self._only_failures else ""
        added = sorted(self.accepted.keys() - self.before.cases.keys())
        lines = []
        for line in (*self._lines, *(Line("", "case", name) for name in added)):
            case = self.accepted.get(line.name) if line.kind == "case" else None
            if line.kind == "case" and line.name in self.removed:
                continue
            if case is None:
                lines.append(line)
            elif case.status in FAILING or not self._only_failures:
                old = line.held or Expectation("")
                note, cost = self._note_for(old, case), self._cost_for(old, case)
                held = Expectation.of(case)._replace(note=note, release=later, cost=cost)
                lines.append(Line(case_line(case.id, held), "case", case.id))
        return lines

    def _scopes(self, count: int) -> list[str]:
        """The selections whose every case has a line."""
        run, scopes = self.results.run, [] if self.before.lost_lines else [*self.before.scopes]
        lined = {*self.before.cases, *self.accepted}
        if run.scope and count >= run.selected and lined.issuperset(self.results.owed):
            globs = list(filter(is_glob, run.scope.cases))
            if globs or not run.scope.cases:
                scopes.append(replace(run.scope, cases=globs))
        return [line for line in dict.fromkeys(map(scope_line, scopes)) if len(line) < LONGEST_LINE]

    def _note_for(self, held: Expectation, case: CaseRecord) -> str | None:
        if case.id in self._notes:
            return self._notes[case.id]
        mended = case.status == "pass" and held.status != "pass"
        return _PAST + held.note.removeprefix(_PAST) if held.note and mended else held.note

    def _headers(self) -> dict[str, Identity]:
        """A route's header names the new drivers once all that they changed is accepted."""
        unsettled = {case.route for case in self.pending}.intersection(self.before.routes)
        kept = unsettled.union(self._lost)
        return {name: now for name, now in self._routes.items() if name not in kept}

    def _with(self, headers: dict[str, Identity], lines: list[Line]) -> Iterator[str]:
        """The lines with these headers. A new one follows the last old one."""
        old = [n for n, line in enumerate(lines, 1) if line.kind in ("title", "route", "driver")]
        new = [Line("", "route", name) for name in headers if name not in self.before.routes]
        top = max(old, default=0)
        for line in (*lines[:top], *new, *lines[top:]):
            replaced = line.kind in ("route", "driver") and line.name in headers
            if replaced and line.kind == "route":
                yield from headers[line.name].header(line.name)
            elif not replaced and line.kind not in ("title", "scope", "end"):
                yield line.text

    def _unrefreshed(self) -> int:
        """How many of the suite's lines are from an earlier release, and not in this run."""
        seen, tool = {case.id for case in self._cases} | self._varied, self.results.run.tool
        return sum(
            name not in seen and held.release != tool and not is_own_test(name)
            for name, held in self.before.cases.items()
        )

    def _release(self) -> str:
        """It moves on only when every line is this run's, or an upgrade's news would be lost."""
        releases = [self.results.run.tool]
        if self.pending or self._unrefreshed():
            releases += self.before.releases.values()
        return min(releases, key=in_order)

    def _other_drivers(self) -> Iterator[tuple[str, str]]:
        for name, now in self._headers().items():
            if (old := self.before.routes.get(name)) and old.available:
                yield from ((name, it) for it in old.lost_by(as_recorded(self.before, name, now)))

    def _remarks(self, release: str) -> Iterator[str]:
        path, tool = self.path, self.results.run.tool
        for name in self._lost:
            yield f"{name} is unavailable, so its lines in {path} are as they were."
        for name, change in self._other_drivers():
            yield f"{path} now holds another driver for {name}: {change}."
        if self.removed:
            yield f"Removed the lines of {some(sorted(self.removed), 'vanished test')}."
        if self._varied:
            yield f"{len(self._varied)} flaky cases keep their lines. A flakes file can allow them."
        if (left := self._unrefreshed()) and release != tool:
            yield (
                f"{path} stays a baseline of {release}, since {left} of its lines were not "
                f"in this run. Save those too, or delete them, to make it one of {tool}."
            )
