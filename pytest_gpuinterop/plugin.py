"""The entry point. Every pytest run imports it, so the real work loads only with --gpu."""

import os
from argparse import Namespace
from collections.abc import Generator

import pytest

from pytest_gpuinterop import hooks, options, pytest_internals

pytest_plugins = ["pytest_gpuinterop.fixtures.plugin"]

_OUR_FLAGS = pytest.StashKey[list[str]]()
_BEGAN = pytest.StashKey[bool]()


def pytest_addhooks(pluginmanager: pytest.PytestPluginManager) -> None:
    pluginmanager.add_hookspecs(hooks)


def pytest_addoption(parser: pytest.Parser) -> None:
    options.add_ini_keys(parser)


@pytest.hookimpl(wrapper=True)
def pytest_load_initial_conftests(
    early_config: pytest.Config, parser: pytest.Parser, args: list[str]
) -> Generator[None]:
    """Add our options after the project's, and only on demand, so that no name can clash."""
    maybe_ours = any(str(argument).startswith(("--gpu", "@")) for argument in args)
    if not (maybe_ours or pytest_internals.asks_for_help(early_config, args)):
        # `config.getoption("--gpu")` falls back on an attribute of that very name.
        setattr(early_config.option, "--gpu", False)
        return (yield)
    pytest_internals.forget_early_paths(early_config, options.spaced_values(args))
    try:
        return (yield)
    finally:
        early_config.stash[_OUR_FLAGS] = options.add_options(parser)
        if given := options.parsed(parser, args):
            typed = options.parsed(parser, early_config.invocation_params.args)
            early_config.stash[options.TYPED] = typed or given
            early_config.add_cleanup(lambda: _after_a_false_start(early_config, given))


def _after_a_false_start(config: pytest.Config, given: Namespace) -> None:
    """pytest may stop before the run begins, at an unknown option or a broken conftest.py."""
    if getattr(given, options.SWITCH_DEST) and _BEGAN not in config.stash:
        from pytest_gpuinterop.session.outputs import disown_last_run

        disown_last_run(config, given)


@pytest.hookimpl(wrapper=True)
def pytest_cmdline_main(config: pytest.Config) -> Generator[None, int, int]:
    config.stash[_BEGAN] = True
    if not config.getoption(options.SWITCH_DEST, False):
        _refuse_options_without_the_switch(config)
        return (yield)
    from pytest_gpuinterop.session.configure import around_the_run

    return (yield from around_the_run(config))


def _refuse_options_without_the_switch(config: pytest.Config) -> None:
    """A gate that forgot --gpu must not pass. Options in `addopts` are mere defaults."""
    flags = config.stash.get(_OUR_FLAGS, [])
    typed = options.typed(flags, config.invocation_params.args)
    if any(argument.startswith(f"{options.SUITE}::") for argument in config.args):
        raise pytest.UsageError("that node id is a GPU interop case: add --gpu")
    if typed and not config.getoption("help", False):
        raise pytest.UsageError(f"{typed[0]} has no effect without {flags[0]}: add that")


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers",
        "gpu_interop(formats, routes, gl_version, gl_profile, window, framebuffer, cuda_binding, "
        "isolate): a GPU interop test, which needs --gpu",
    )


@pytest.hookimpl(tryfirst=True)
def pytest_sessionstart(session: pytest.Session) -> None:
    config, outer_log = session.config, os.environ.get("GPUINTEROP_MISUSE_LOG", "")
    if with_gpu := config.getoption(options.SWITCH_DEST, False):
        from pytest_gpuinterop.fixtures import run
        from pytest_gpuinterop.own_tests import step_record

        run.start(config)
        config.pluginmanager.register(step_record)
    if with_gpu or outer_log:  # That is set under `gpuinterop emulate`.
        from pytest_gpuinterop.own_tests import emulated

        emulated.start(config, outer_log)
