"""Tests whose outcomes and marks ../test_misuse.py looks at. Their order matters."""

import pytest

leaked = []


def test_misuses(app):
    app.upload()
    app.compute()


def test_misuses_and_skips(app):
    test_misuses(app)
    pytest.skip("this must not hide it")


def test_leaves_it_acquired(app):
    app.take()
    leaked.append(app)


def test_frees_what_another_test_left():
    leaked[0].cl.ReleaseMemObject(leaked[0].image)


def test_fails_before_its_release(app):
    app.take()
    raise KeyError("its own failure")


@pytest.mark.gpu_emulator(expect="missing-wait")
def test_expects_in_vain(app):
    app.compute()


@pytest.mark.gpu_emulator(expect="missing-wait")
def test_expects_another_kind(app):
    test_misuses(app)


@pytest.mark.gpu_emulator(expect="missing-flush")
def test_expects_an_unknown_kind(app):
    pass


def test_shares_by_itself(app):
    app.compute()


def test_shares_nothing(gl_context):
    pass
