"""Keeping Python's collector from searching a run's items and records, none of which is garbage."""

import atexit
import gc
from contextlib import ExitStack

import pytest

_ALLOCATIONS_BETWEEN_SEARCHES = 500_000


class RareCollections:
    """The plugin that makes garbage collections rare, until `undo` closes.

    It is not for runs with the user's own tests, whose lost objects it would hide.
    """

    def __init__(self, undo: ExitStack) -> None:
        self._undo = undo
        undo.callback(gc.set_threshold, *gc.get_threshold())
        gc.set_threshold(_ALLOCATIONS_BETWEEN_SEARCHES)

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self) -> None:
        """pytest searches everything several times as it ends, and Python once more."""
        gc.freeze()
        self._undo.callback(gc.unfreeze)
        atexit.unregister(gc.freeze)
        atexit.register(gc.freeze)
