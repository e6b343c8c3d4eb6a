"""The manual's links lead somewhere, and the README leads to every page."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
README = ROOT / "README.md"
PAGES = [README, *ROOT.glob("C*.md"), *sorted(ROOT.glob("docs/**/*.md"))]


def prose_of(page):
    """Its text without code blocks, where a comment would look like a heading."""
    return re.sub(r"(?ms)^ *```.*?^ *```", "", page.read_text(encoding="utf-8"))


def anchors_of(page):
    """As GitHub makes them: a heading that repeats gets a number."""
    anchors = set()
    for heading in re.findall(r"(?m)^#+ +(.*?) *$", prose_of(page)):
        slug = re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
        anchor, repeats = slug, 0
        while anchor in anchors:
            repeats += 1
            anchor = f"{slug}-{repeats}"
        anchors.add(anchor)
    return anchors


def links_of(page):
    """Each relative link as it is written, with its file and its anchor."""
    text = re.sub(r"`[^`\n]*`", "", prose_of(page))
    for link in re.findall(r"\]\((?!\w+:)([^)\s]+)", text):
        name, _, anchor = link.partition("#")
        yield link, (page.parent / name).resolve() if name else page, anchor


def broken_links(page):
    return [
        link
        for link, path, anchor in links_of(page)
        if not path.exists() or (anchor and path.suffix == ".md" and anchor not in anchors_of(path))
    ]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_resolves(page):
    assert broken_links(page) == []


def test_the_readme_links_every_page():
    linked = {path for _, path, _ in links_of(README)}
    assert [page.name for page in PAGES if page not in {README, *linked}] == []


def test_a_broken_link_is_found(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(
        "# GL's `--flag`\n## Twice\n## Twice\n```sh\n# comment\n[code](code.md)\n```\n"
        "[a](#gls---flag) [b](page.md#twice-1) [c](https://example.org/x) `f[0](x)`\n"
        "[`d`](gone.md) [e](#comment) ![f](gone.png)\n"
    )
    assert broken_links(page) == ["gone.md", "#comment", "gone.png"]
