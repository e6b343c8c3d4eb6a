"""Headings, sentences and tables, written for the terminal or as Markdown by the same calls."""

import io
import shutil
import textwrap
from collections.abc import Iterable, Sequence

from pytest_gpuinterop.reports.text import markdown, markdown_code, markdown_table, printable

Line = tuple[str, str]  # The text, and its colour if any.
Phrase = str | tuple[str, str, str]  # The middle one of three is code, such as a command.

_WIDEST_PROSE = 120


class Outline:
    """A document of headings, text and tables, built as lines for the terminal."""

    def __init__(self) -> None:
        self._blocks: list[list[Line]] = [[]]

    def __str__(self) -> str:
        return "".join(f"{text}\n" for text, _ in self.lines())

    def lines(self) -> list[Line]:
        return [line for block in self._blocks if block for line in (("", ""), *block)][1:]

    def block(self, text: str = "", colour: str = "") -> None:
        """Begin a block, with text that is safe already."""
        self._blocks.append([(line, colour) for line in text.splitlines()])

    def heading(self, text: str) -> None:
        self.block(f"== {printable(text)}")

    def title(self, text: str) -> None:
        """Begin a block of points."""
        self.block(f"{printable(text)}:", "bold")

    def point(self, text: Phrase, details: Iterable[Phrase] = (), colour: str = "") -> None:
        """Add to the last block. Nothing is folded, so a command can be pasted."""
        self._blocks[-1].append((printable("".join(text)), colour))
        self._blocks[-1] += [(f"  {printable(''.join(each))}", "") for each in details]

    def items(self, title: str, lines: Iterable[str] = ()) -> None:
        """A sentence, a list, or both."""
        parts = [_wrapped(title, "", "")] if title else []
        parts += [_wrapped(line, "  " if title else "", "    ") for line in lines]
        self.block("\n".join(parts))

    def table(self, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
        self.block(_terminal_table(header, rows))

    def grid(self, headers: Sequence[Sequence[str]], rows: Iterable[Sequence[str]]) -> None:
        """A table whose cells must not be folded, under a header of several lines."""
        lines = [[printable(cell) for cell in row] for row in (*headers, *rows)]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        lines.insert(len(headers), ["─" * width for width in widths])
        padded = (map(str.ljust, line, widths) for line in lines)
        self.block("\n".join("  ".join(cells).rstrip() for cells in padded))


class MarkdownOutline(Outline):
    """The same document as Markdown."""

    def heading(self, text: str) -> None:
        self.block(f"## {markdown(text)}")

    def title(self, text: str) -> None:
        self.block(f"### {markdown(text)}")
        self.block()

    def point(self, text: Phrase, details: Iterable[Phrase] = (), colour: str = "") -> None:
        first = f"**{_marked(text)}**" if colour == "red" else _marked(text)
        self._blocks[-1] += [(f"- {first}", ""), *((f"  - {_marked(it)}", "") for it in details)]

    def items(self, title: str, lines: Iterable[str] = ()) -> None:
        self.block(markdown(title))
        self.block("\n".join(f"- {markdown(line)}" for line in lines))

    def table(self, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
        self.block(markdown_table(header, rows))

    def grid(self, headers: Sequence[Sequence[str]], rows: Iterable[Sequence[str]]) -> None:
        self.table([", ".join(filter(None, parts)) for parts in zip(*headers, strict=True)], rows)


OUTLINES = {"terminal": Outline, "markdown": MarkdownOutline}


def _marked(phrase: Phrase) -> str:
    if isinstance(phrase, str):
        return markdown(phrase.strip())
    return markdown(phrase[0]) + markdown_code(phrase[1]) + markdown(phrase[2])


def _terminal_table(header: Sequence[object], rows: Iterable[Sequence[object]]) -> str:
    """Plain text as wide as the terminal, or as wide as it needs to be in a file or a log."""
    from rich import box, console, table, text  # It is slow to import, and a run has no table.

    columns = [table.Column(text.Text(printable(title)), overflow="fold") for title in header]
    drawn = table.Table(
        *columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0)
    )
    for row in rows:
        drawn.add_row(*(text.Text(printable(cell)) for cell in row))
    buffer, width = io.StringIO(), shutil.get_terminal_size((200, 24)).columns
    console.Console(file=buffer, width=width, color_system=None).print(drawn)
    return "\n".join(line.rstrip() for line in buffer.getvalue().splitlines())


def _wrapped(text: str, first: str, later: str) -> str:
    return textwrap.fill(
        printable(text),
        min(_WIDEST_PROSE, max(40, shutil.get_terminal_size((_WIDEST_PROSE, 24)).columns)),
        initial_indent=first,
        subsequent_indent=later,
        break_long_words=False,
        break_on_hyphens=False,
    )
