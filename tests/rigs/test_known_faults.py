"""No failure is excused on a rig without a row in the manual that explains it."""

import re

import pytest

from tests.rigs.known_faults import DOCS, FOLDER, PAGES, documented, lines_by_fault


@pytest.mark.parametrize("path", sorted(FOLDER.glob("*.txt")), ids=lambda path: path.name)
def test_every_excuse_is_under_a_documented_fault(path):
    assert lines_by_fault(path)
    assert lines_by_fault(path).keys() <= documented().keys()


def test_a_faults_example_is_among_its_cases():
    listed = {}
    for path in FOLDER.glob("*-fails.txt"):
        for fault, lines in lines_by_fault(path).items():
            listed.setdefault(fault, set()).update(line.partition(",")[0] for line in lines)
    assert len(listed) > 10
    for fault, case_ids in listed.items():
        assert case_ids & set(re.findall("`([^`]+)`", documented()[fault])), fault


def test_the_readme_counts_the_faults_in_sharing():
    in_sharing = "".join(page.partition("## Faults that need no sharing")[0] for page in PAGES)
    count = sum(row in in_sharing for row in documented().values())
    assert f"[{count} faults in sharing]" in (DOCS.parent / "README.md").read_text()
