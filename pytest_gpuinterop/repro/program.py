"""A transcript as a C file: the statements and data that its case needs, and its header."""

import re
import shlex
import textwrap
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from itertools import groupby, pairwise, takewhile
from typing import Any

import jinja2

from pytest_gpuinterop.apis.api import Api
from pytest_gpuinterop.apis.windows import IS_WINDOWS
from pytest_gpuinterop.repro.script import Statement, Transcript
from pytest_gpuinterop.version import VERSION

SIGNATURE = "Written by pytest-gpuinterop"

# For the program's own helpers, by their name. Each `Api` has its own libraries.
_LIBRARIES = {"inflate_into": "-lz", "on_other_thread": "-pthread", "lap": "-pthread"}
_HEADER_WIDTH = 128

WIDTH = 140
_WORD = re.compile(r"[A-Za-z_]\w*")
_UNBROKEN = re.compile(r'"(?:\\.|[^"\\])*"| = ')
_HEX_IN_A_LINE = 128
_EXTENSION = re.compile(r"\b[ew]?gl[A-Z]\w+(EXT|OES|KHR|MESA|ANDROID|NV)(?=\()")
_CORE_GL = re.compile(r"gl[A-Z]\w+(?<!EXT)")
_VULKAN_CALL = re.compile(r"(VK|CALL)\(vk")
_COMMANDS = re.compile(r"commands\d+\[\d+\]")
_LONGEST_RUN = 8  # Statements.


def program_name(source_name: str) -> str:
    return source_name.removesuffix(".c")


def compile_line(source_name: str, apis: Iterable[Api], uses: Callable[..., bool]) -> str:
    """The shell command that builds the program in the source's folder."""
    files = f"-o {_word(program_name(source_name))} {_word(source_name)}"
    compiler = "x86_64-w64-mingw32-gcc -static" if IS_WINDOWS else "cc"
    libraries = [api.libraries(uses) for api in apis]
    libraries += [option for helper, option in _LIBRARIES.items() if uses(helper)]
    if IS_WINDOWS and uses("WHILE_GROWING"):
        libraries.append("-lntdll")
    return " ".join(
        [compiler, "-g -O1 -Wall", files, *dict.fromkeys(filter(None, libraries)), "-lm"]
    )


def render(
    case_id: str,
    about: Mapping[str, str],
    source_name: str,
    build: str,
    **facts: Any,
) -> str:
    """`source_name` is the file's name without its folder. `about` goes into its first comment."""
    usage = (
        "[egl|glx [part of the renderer's name]]"
        if facts["has_gl"] and not facts["windows"]
        else "[part of the device's name]"
    )
    run = f"./{shlex.quote(program_name(source_name))} {usage}"
    lines = [
        f"{SIGNATURE} {VERSION}. Start reading at the end.",
        "SPDX-License-Identifier: MIT",
        "",
    ]
    lines += _paragraphs({"Case": case_id, **about})
    lines += ["", f"Build: {build}", f"Run:   {run}"]
    lines += ["Exit:  0 all was as expected, 1 a driver is at fault, 125 this machine cannot judge"]
    comment = "\n * ".join(line.replace("*/", "* /").replace("/*", "/ *") for line in lines)
    header = f"/* {comment}\n */".replace(" * \n", " *\n")
    return _environment().get_template("main.c.j2").render(header=header, case_id=case_id, **facts)


def _paragraphs(about: Mapping[str, str]) -> Iterable[str]:
    for name, text in about.items():
        plain = "".join(letter if letter.isprintable() else " " for letter in text)
        plain = plain.replace("\\", "/").replace("??", "? ?")  # Neither may join two lines.
        yield from textwrap.wrap(
            f"{name + ':':10}{plain}",
            _HEADER_WIDTH,
            subsequent_indent=" " * 10,
            break_on_hyphens=False,
        )


def _word(name: str) -> str:
    return shlex.quote(f"./{name}" if name.startswith(("-", "@")) else name)


@cache
def _environment() -> jinja2.Environment:
    return jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )


def _words(text: str) -> set[str]:
    return set(_WORD.findall(_UNBROKEN.sub(" ", text)))


def _needed(statements: Sequence[Statement], last: int | None) -> list[Statement]:
    """Those up to the failure, and its control, less what was excused or is never used."""
    kept: list[Statement] = []
    used: set[str] = set()
    end = len(statements) - 1
    if last is not None:  # What comes between the two makes the driver ready for the control.
        end = max([last, *(n for n, it in enumerate(statements) if it.control)])
    for number, statement in reversed(list(enumerate(statements[: end + 1]))):
        unused = statement.optional and used.isdisjoint(statement.defines)
        # An answer that failed the case must be free to differ.
        assumed = (
            statement.text.startswith("assume_answer") and kept and _is_about(kept[-1], statement)
        )
        if number == last or not (unused or statement.excusable or assumed):
            used |= _words(statement.text)
            declinable = statement.declinable and number != last  # The suite did not excuse that.
            is_control = last is not None and number > last
            kept.insert(0, replace(statement, declinable=declinable, control=is_control))
    return kept


def _is_about(verdict: Statement, assumption: Statement) -> bool:
    question = assumption.text.partition("(")[2].rpartition(",")[0]
    return verdict.text.startswith(f"expect_other_answer({question},")


def _texts(statements: Iterable[Statement]) -> Iterator[str]:
    for declinable, group in groupby(statements, lambda it: it.declinable):
        texts = [statement.text for statement in group]
        yield from ["may_decline = true;", *texts, "may_decline = false;"] if declinable else texts


def _wrapped(text: str, indent: int) -> Iterator[str]:
    """A statement's lines. No string is broken."""
    for number, line in enumerate(_EXTENSION.sub(r"EXT(\g<0>)", text).split("\n")):
        glued = _UNBROKEN.sub(lambda match: match[0].replace(" ", "\0"), line)
        lines = textwrap.wrap(
            glued,
            WIDTH,
            initial_indent=" " * (indent + 4 if number else indent),
            subsequent_indent=" " * (indent + 4),
            break_long_words=False,
            break_on_hyphens=False,
        )
        yield from (each.replace("\0", " ") for each in lines)


def _body(texts: Sequence[str]) -> str:
    lines: list[str] = []
    indent = 4
    for text in texts:
        if text == "}":
            indent -= 4
        if text.startswith("/*") and lines and not lines[-1].endswith("*/"):
            lines.append("")
        lines += _wrapped(text, indent)
        if text.endswith("{"):
            indent += 4
    return "\n".join(lines)


def _declarations(transcript: Transcript, used: set[str]) -> str:
    by_type = defaultdict(list)
    for name, (kind, after) in transcript.variables.items():
        if name in used:
            by_type[kind.rstrip(" *")].append(f"{'*' * kind.count('*')}{name}{after}")
    lines = (f"static {kind} {', '.join(names)};" for kind, names in by_type.items())
    aligned = (line.replace("static bytes ", "static _Alignas(16) bytes ") for line in lines)
    glued = (line.replace(" ", "\1") if len(line) < WIDTH / 2 else line for line in aligned)
    return textwrap.fill(" ".join(glued), WIDTH).replace("\1", " ")


def _rotation(digits: str, periods: dict[str, str]) -> str | None:
    """Byte `n` in terms of an earlier array. Layers differ only in where the period starts."""
    for source, earlier in periods.items():
        if len(earlier) == len(digits) and (shift := (earlier * 2).find(digits)) % 2 == 0:
            return f"{source}[(n + {shift // 2}) % {len(digits) // 2}]"
    return None


def _fillings(transcript: Transcript, used: set[str]) -> Iterator[str]:
    periods: dict[str, str] = {}
    for name, (deflated, digits) in transcript.data.items():
        if name not in used or digits == "00":
            continue
        if not deflated and (value := _rotation(digits, periods)):
            yield f"for (size_t n = 0; n < sizeof {name}; n++) {name}[n] = {value};"
            continue
        periods |= {} if deflated else {name: digits}
        lines = (digits[n : n + _HEX_IN_A_LINE] for n in range(0, len(digits), _HEX_IN_A_LINE))
        text = "\n".join(f'"{line}"' for line in lines)
        start = "\n" if len(digits) > _HEX_IN_A_LINE / 2 else " "
        helper = "inflate_into" if deflated else "repeat_into"
        yield f"{helper}({name}, sizeof {name},{start}{text});"


def _runs(texts: Sequence[str]) -> dict[tuple[str, ...], list[int]]:
    """Where each run of Vulkan's calls starts, whichever one command buffer it has."""
    starts = defaultdict(list)
    for start in range(len(texts)):
        # GL's calls are short, and read best where they are.
        calls = [*takewhile(_VULKAN_CALL.match, texts[start : start + _LONGEST_RUN])]
        for run in (calls[:length] for length in range(1, len(calls) + 1)):
            if len({*_COMMANDS.findall(" ".join(run))}) == 1:
                starts[tuple(_COMMANDS.sub("commands", text) for text in run)].append(start)
    return starts


def _take_out_repeats(texts: list[str]) -> list[str]:
    """Make a function of each run of statements that takes many lines and comes again."""
    routines: list[str] = []
    while True:
        runs = {run: starts for run, starts in _runs(texts).items() if starts[1:]}
        savings = {
            run: _body(run).count("\n") * (len(starts) - 1) - 2
            for run, starts in runs.items()
            if all(later - earlier >= len(run) for earlier, later in pairwise(starts))
        }
        best = max(savings, key=savings.__getitem__, default=())
        if not best or savings[best] <= 0:
            return routines
        first, last = (re.findall(r"vk(?:Cmd)?(\w+)", text)[0] for text in (best[0], best[-1]))
        name = f"{first if len(best) == 1 else f'{first}To{last}'}{len(routines) + 1}"
        routines.append(f"static void {name}(VkCommandBuffer commands) {{\n{_body(best)} }}")
        for place in (slice(start, start + len(best)) for start in reversed(runs[best])):
            texts[place] = [f"{name}({_COMMANDS.findall(' '.join(texts[place]))[0]});"]


def facts(transcript: Transcript, last: int | None, setup: str) -> dict[str, Any]:
    """What the template needs. `last` is the number of the statement that failed, if one did."""
    statements = _needed(transcript.statements, last)
    used = set().union(*(_words(statement.text) for statement in statements))
    fillings = list(_fillings(transcript, used))
    control = [it.text for it in statements if it.control]
    case = [it for it in statements if not (it.opening or it.control)]
    if control:
        case.insert(-1, replace(case[-1], text="control = share_plainest;"))
    test, elsewhere = [], []
    for other_thread, group in groupby(case, lambda it: it.other_thread):
        texts = list(_texts(group))
        if other_thread:
            elsewhere.append(_body(texts))
            texts = [f"on_other_thread(part{len(elsewhere)});"]
        test += texts
    routines = _take_out_repeats(test)
    used = used.union(*map(_words, fillings), *map(_words, test))
    used |= {word.removesuffix("_CREATE") for word in used} | {setup}
    opening = [it.text for it in statements if it.opening]
    return {
        "uses": lambda *words: not used.isdisjoint(words),
        "core_gl": sorted(filter(_CORE_GL.fullmatch, used)),
        "preambles": transcript.preambles.values(),
        "routines": routines,
        "declarations": _declarations(transcript, used),
        "set_up": _body([*fillings, *opening]),
        "control": _body(control),
        "elsewhere": elsewhere,
        "test": _body(test),
    }
