"""What pytest's own paths and options mean in a `--gpu` run."""

import os
import re

import pytest

from pytest_gpuinterop import options
from pytest_gpuinterop.base.errors import BadInput
from pytest_gpuinterop.pytest_internals import configuration_for

# Away from the root folder, pytest prints a node id with a relative path before it.
_NODE_ID = re.compile(rf"(?:.*[/\\])?{options.SUITE}::(.+)")
_ABOUT_THE_SUITE = ("case", "level", "baseline", "save-baseline", "results", "html", "shard")
_RUNS_NO_TEST = ("collectonly", "setuponly", "showfixtures", "show_fixtures_per_test", "cacheshow")


def runs_no_test(config: pytest.Config) -> bool:
    return any(config.getoption(name, False) for name in _RUNS_NO_TEST)


def uses_workers(config: pytest.Config) -> bool:
    """Whether this is xdist's controller."""
    spread = config.getoption("dist", "no") != "no" and config.getoption("tx", None)
    return bool(spread) and not (runs_no_test(config) or hasattr(config, "workerinput"))


def take_pasted_ids(config: pytest.Config, *, no_suite: bool) -> tuple[str, ...]:
    """Leave only the user's own tests in `config.args`, and return the case ids that were there."""
    if config.args_source is pytest.Config.ArgsSource.INVOCATION_DIR and not no_suite:
        config.args = []  # The folder may be a home or a driver's source tree.
    matches = [_NODE_ID.fullmatch(argument) for argument in config.args]
    config.args = [each for each, match in zip(config.args, matches, strict=True) if not match]
    return tuple(match[1].lower() for match in matches if match)


def wants_suite(config: pytest.Config, *, gated: bool) -> bool:
    """A path asks for the tests in it alone, unless an option is plainly about the suite.

    The whole of a project includes its gate, if it has one.
    """
    if config.args_source is not pytest.Config.ArgsSource.ARGS:
        return True
    paths = (os.path.realpath(config.invocation_params.dir / each) for each in config.args)
    whole_project = os.path.realpath(config.rootpath) in paths
    typed = any(options.is_typed(config, name) for name in _ABOUT_THE_SUITE)
    return typed or (gated and whole_project)


def check_nothing_needs_the_suite(config: pytest.Config, pasted: tuple[str, ...]) -> None:
    names = [name for name in ("case", "bisect") if options.is_typed(config, name)]
    if needs := [*(options.OPTIONS[name].flag for name in names), *pasted]:
        raise BadInput(f"{needs[0]} is about the suite, which --gpu-no-suite leaves out")


def why_the_suite_joins(config: pytest.Config) -> str:
    """The option that adds the suite to the tests that paths ask for, if its name does not say."""
    flags = [options.OPTIONS[x].flag for x in _ABOUT_THE_SUITE if options.is_typed(config, x)]
    has_paths = config.args and config.args_source is pytest.Config.ArgsSource.ARGS
    on_purpose = {"--gpu-case", "--gpu-level"}.intersection(flags)
    return flags[0] if flags and has_paths and not on_purpose else ""


def check_configuration_was_found(config: pytest.Config) -> None:
    """pytest takes an existing file after a space for a test path, and seeks its ini file there."""
    spaced = options.spaced_values(config.invocation_params.args)
    files = [(flag, value) for value, flag in spaced.items() if os.path.exists(value)]
    if not files or config.getoption("inifilename", None):
        return
    meant = configuration_for(config.invocation_params.dir, config.getoption("file_or_dir", []))
    if meant and meant != config.inipath:
        joined = " ".join(f"{flag}={value}" for flag, value in files)
        raise BadInput(
            f"write {joined}, with an equals sign. After a space, pytest takes the file for "
            f"a test path, and so it has not read {meant}"
        )
