"""Text from drivers and users, made safe for each kind of output."""

import csv
import io
import re
from collections.abc import Iterable, Sequence

# Controls, the marks that reorder text, and what UTF-8 or XML cannot hold.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_MARKDOWN_SYNTAX = re.compile(r"[\\`*\[\]<>|~&#!$@]|:(?=//)|(?<![^\W_])_|_(?![^\W_])")


def printable(text: object) -> str:
    """One line with every control character spelled out: safe in a terminal and in XML."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], str(text))


def printable_lines(text: str) -> list[str]:
    return [printable(line.expandtabs()) for line in text.splitlines()]


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def markdown(text: object) -> str:
    """Text for the middle of a line or for a table cell."""
    return _MARKDOWN_SYNTAX.sub(r"\\\g<0>", printable(text))


def _fence(text: str, least: int) -> str:
    """More backticks than the text has in a row."""
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])


def markdown_code(text: str) -> str:
    """A code span, outside tables."""
    fence = _fence(text, 1)
    padding = " " if "`" in text else ""
    return f"{fence}{padding}{printable(text)}{padding}{fence}"


def markdown_block(lines: Sequence[str]) -> str:
    """A code block that none of its lines can end, or nothing for no lines."""
    fence = _fence("\n".join(lines), 3)
    return "\n".join([fence, *map(printable, lines), fence]) if lines else ""


def markdown_table(header: Sequence[object], rows: Iterable[Sequence[object]]) -> str:
    cells = [[markdown(cell) for cell in row] for row in (header, *rows)]
    cells.insert(1, ["---"] * len(header))
    return "".join(f"| {' | '.join(row)} |\n" for row in cells)


def csv_text(rows: Iterable[Sequence[object]]) -> str:
    """CSV in which a spreadsheet finds no formula."""
    buffer = io.StringIO()
    csv.writer(buffer, lineterminator="\n").writerows(map(_inert, row) for row in rows)
    return buffer.getvalue()


def _inert(cell: object) -> object:
    if not isinstance(cell, str):
        return cell
    return printable(f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) else cell)


NEXT_LINE = "\n  "  # Indented, so that no driver's text can pass for a line of its own.


def printable_problem(text: str) -> str:
    """`printable`, for a problem that goes on over several lines."""
    return NEXT_LINE.join(map(printable, text.split(NEXT_LINE)))
