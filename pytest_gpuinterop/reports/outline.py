"""Headings, sentences and tables, written for the terminal or as Markdown by the same calls."""

import shutil
import textwrap
from collections.abc import Iterable, Sequence

from pytest_gpuinterop.reports.console import terminal_table
from pytest_gpuinterop.reports.text import markdown, markdown_table, printable

_WIDEST_PROSE = 120


class Outline:
    """A document of headings, text and tables, built as text for the terminal."""

    def __init__(self) -> None:
        self._blocks: list[str] = []

    def __str__(self) -> str:
        return "\n\n".join(block.rstrip("\n") for block in self._blocks) + "\n"

    def heading(self, text: str) -> None:
        self._blocks.append(f"== {printable(text)}")

    def items(self, title: str, lines: Iterable[str] = ()) -> None:
        """A sentence, a list, or both."""
        parts = [_wrapped(title, "", "")] if title else []
        parts += [_wrapped(line, "  " if title else "", "    ") for line in lines]
        self._blocks += ["\n".join(parts)] if parts else []

    def table(self, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
        self._blocks.append(terminal_table(header, rows))

    def grid(self, headers: Sequence[Sequence[str]], rows: Iterable[Sequence[str]]) -> None:
        """A table whose cells must not be folded, under a header of several lines."""
        lines = [[printable(cell) for cell in row] for row in (*headers, *rows)]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        lines.insert(len(headers), ["─" * width for width in widths])
        padded = (map(str.ljust, line, widths) for line in lines)
        self._blocks.append("\n".join("  ".join(cells).rstrip() for cells in padded))


class MarkdownOutline(Outline):
    """The same document as Markdown."""

    def heading(self, text: str) -> None:
        self._blocks.append(f"## {markdown(text)}")

    def items(self, title: str, lines: Iterable[str] = ()) -> None:
        listed = "\n".join(f"- {markdown(line)}" for line in lines)
        self._blocks += filter(None, [markdown(title), listed])

    def table(self, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
        self._blocks.append(markdown_table(header, rows))

    def grid(self, headers: Sequence[Sequence[str]], rows: Iterable[Sequence[str]]) -> None:
        self.table([", ".join(filter(None, parts)) for parts in zip(*headers, strict=True)], rows)


OUTLINES = {"terminal": Outline, "markdown": MarkdownOutline}


def _wrapped(text: str, first: str, later: str) -> str:
    return textwrap.fill(
        printable(text),
        min(_WIDEST_PROSE, max(40, shutil.get_terminal_size((_WIDEST_PROSE, 24)).columns)),
        initial_indent=first,
        subsequent_indent=later,
        break_long_words=False,
        break_on_hyphens=False,
    )
