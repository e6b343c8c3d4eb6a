"""Taking this process past a test without running it."""

from typing import Any

import pytest

_STOPS = (KeyboardInterrupt, pytest.exit.Exception)


def pass_over(item: pytest.Item, nextitem: Any) -> pytest.TestReport | None:
    """Tear down the fixtures that were kept for `item`, and that `nextitem` does not need.

    Returns the report of that if it failed. The test is skipped, without a word to anyone.
    """
    hook = item.ihook
    item.add_marker(pytest.mark.skip, append=False)
    try:
        pytest.CallInfo.from_call(lambda: hook.pytest_runtest_setup(item=item), "setup", _STOPS)
        call = pytest.CallInfo.from_call(
            lambda: hook.pytest_runtest_teardown(item=item, nextitem=nextitem), "teardown", _STOPS
        )
    finally:
        del item.own_markers[0]
    report = pytest.TestReport.from_item_and_call(item, call)
    return report if report.failed else None
