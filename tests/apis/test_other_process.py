"""An importer in another process is passed on whole."""

import os
from contextlib import ExitStack, closing
from dataclasses import replace

import pytest

from pytest_gpuinterop.apis.external import DeviceIdentity, ExternalMemory
from pytest_gpuinterop.apis.other_process import ImporterElsewhere
from pytest_gpuinterop.routes.refusals import PLAINEST


@pytest.fixture
def importer():
    opened = ImporterElsewhere("tests.apis.elsewhere", DeviceIdentity("", "", [], ""))
    with closing(opened.side):
        yield opened


def test_a_view_has_its_stored_format_and_its_flaw(importer):
    memory = ExternalMemory(lambda: os.dup(0), 0, 0, False, "", {}, None)
    with ExitStack() as cleanup:
        unshared = cleanup.enter_context(closing(importer.side.create(PLAINEST)))
        for view in (unshared, importer.adopt(PLAINEST, memory, cleanup)):
            assert (view.format.bits, view.flaw) == ((16,) * 4, "it is called blue")


def test_the_optional_methods_are_called_or_refused(importer):
    assert importer.side.memory_in_use() == {"odd memory in the other process": 7}
    assert importer.adapt(PLAINEST) == replace(PLAINEST, linear=True)
    with pytest.raises(NotImplementedError):
        importer.check_layout(PLAINEST, None)
