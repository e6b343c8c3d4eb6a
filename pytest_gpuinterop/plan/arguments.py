"""What pytest's own paths and options mean in a `--gpu` run."""

import os
import re
from argparse import Namespace
from collections.abc import Iterable
from dataclasses import dataclass
from difflib import get_close_matches
from fnmatch import fnmatch
from glob import glob
from pathlib import Path

import pytest

from pytest_gpuinterop.base.errors import BadInput
from pytest_gpuinterop.base.files import BASELINE, CASE_LIST, kind_of
from pytest_gpuinterop.base.option_table import OPTIONS
from pytest_gpuinterop.options import SUITE, TYPED, is_typed, spaced_values
from pytest_gpuinterop.pytest_internals import configuration_for, unknown_ini_keys
from pytest_gpuinterop.results.own_records import with_parents

# Away from the root folder, pytest prints a node id with a relative path before it.
_NODE_ID = re.compile(rf"(?:.*[/\\])?{SUITE}::(.+)")
_ABOUT_THE_SUITE = ("case", "level", "baseline", "save-baseline", "results", "html", "shard")
_RUNS_NO_TEST = (
    *("collectonly", "setuponly", "setupplan", "showfixtures", "show_fixtures_per_test"),
    *("cacheshow", "markers", "help", "version"),
)


@dataclass(frozen=True)
class Narrowing:
    """What the command line asks pytest to leave out. `addopts` has no say. Paths are node ids."""

    paths: tuple[str, ...] | None  # None if it asks for every test.
    ignored: tuple[str, ...]  # Globs.
    deselected: tuple[str, ...]
    keyword: str
    marks: str
    last_failed: bool
    stepwise: bool

    @classmethod
    def of(cls, config: pytest.Config) -> "Narrowing":
        typed = vars(config.stash[TYPED])
        chosen = typed["file_or_dir"] or is_typed(config, "case", "target", "bisect")
        ignored = [*(typed.get("ignore") or ()), *(typed.get("ignore_glob") or ())]
        return cls(
            tuple(_node_id(config, each) for each in config.args) if chosen else None,
            tuple(_node_id(config, each) for each in ignored),
            tuple(typed.get("deselect") or ()),
            typed.get("keyword", ""),
            typed.get("markexpr", ""),
            typed.get("lf", False),
            any(typed.get(name) for name in ("stepwise", "stepwise_skip", "stepwise_reset")),
        )

    @property
    def filters(self) -> bool:
        return bool(self.deselected or self.keyword or self.marks or self.retries)

    @property
    def retries(self) -> bool:
        return self.last_failed or self.stepwise

    def hides(self, test: str) -> bool:
        """Whether pytest was asked not to collect it."""
        parents = set(with_parents(test))
        if self.last_failed or (self.paths is not None and parents.isdisjoint(self.paths)):
            return True
        return any(fnmatch(parent, each) for parent in parents for each in self.ignored)


def _node_id(config: pytest.Config, argument: str) -> str:
    """That of a folder, file or test on the command line."""
    name, colons, rest = str(argument).partition("::")
    path = Path(os.path.abspath(config.invocation_params.dir / name))
    if path.is_relative_to(config.rootpath):
        path = path.relative_to(config.rootpath)
    return path.as_posix() + colons + rest


def runs_no_test(options: Namespace) -> bool:
    return any(getattr(options, name, False) for name in _RUNS_NO_TEST)


def uses_workers(config: pytest.Config) -> bool:
    """Whether this is xdist's controller."""
    spread = config.getoption("dist", "no") != "no" and config.getoption("tx", None)
    return bool(spread) and not (runs_no_test(config.option) or hasattr(config, "workerinput"))


def pasted_ids(config: pytest.Config) -> tuple[str, ...]:
    """The ids of the cases among the paths."""
    matches = map(_NODE_ID.fullmatch, config.stash[TYPED].file_or_dir)
    return tuple(match[1].lower() for match in matches if match)


def keep_own_paths(config: pytest.Config, *, no_suite: bool) -> None:
    """Leave only the user's own tests in `config.args`, the same from whichever folder."""
    if config.args_source is pytest.Config.ArgsSource.INVOCATION_DIR and not no_suite:
        # The folder itself may be a home or a driver's source tree.
        root, globs = config.rootpath, config.getini("testpaths")
        found = (
            path for each in globs for path in sorted(glob(each, root_dir=root, recursive=True))
        )
        config.args = [str(root / path) for path in found]
    config.args = [each for each in config.args if not _NODE_ID.fullmatch(each)]


def add_files_of(config: pytest.Config, tests: Iterable[str]) -> None:
    """Have pytest collect these tests too, where their files still exist."""
    sought = {_node_id(config, each) for each in config.args}
    files = {test.partition("::")[0] for test in tests if sought.isdisjoint(with_parents(test))}
    paths = (config.rootpath / name for name in sorted(files))
    config.args = [*config.args, *(str(path) for path in paths if os.path.isfile(path))]


def wants_suite(config: pytest.Config, *, gated: bool) -> bool:
    """A path asks for the tests in it alone, unless an option is plainly about the suite.

    The whole of a project includes its gate, if it has one.
    """
    paths = config.stash[TYPED].file_or_dir
    if not paths or pasted_ids(config) or is_typed(config, "bisect", *_ABOUT_THE_SUITE):
        return True
    folders = (os.path.realpath(config.invocation_params.dir / each) for each in paths)
    return gated and os.path.realpath(config.rootpath) in folders


def why_the_suite_joins(config: pytest.Config) -> str:
    """The option that adds the suite to the tests that paths ask for, if its name does not say."""
    flags = [OPTIONS[name].flag for name in _ABOUT_THE_SUITE if is_typed(config, name)]
    has_paths = config.args and config.stash[TYPED].file_or_dir
    return flags[0] if flags and has_paths and not is_typed(config, "case", "level") else ""


def check_arguments(config: pytest.Config, *, no_suite: bool) -> None:
    """Refuse the slips with which pytest would quietly run less than was meant."""
    _check_configuration_was_found(config)
    typed = config.stash[TYPED]
    flags = [OPTIONS[name].flag for name in ("case", "bisect") if is_typed(config, name)]
    if no_suite and (needs := [*flags, *pasted_ids(config)]):
        raise BadInput(f"{needs[0]} is about the suite, which --gpu-no-suite leaves out")
    if runs_no_test(config.option) and not runs_no_test(typed):
        raise BadInput(
            "an option in `addopts`, such as --collect-only, keeps any test from running"
        )
    for path in typed.file_or_dir:
        is_a_test = path.endswith(".py")
        if not is_a_test and kind_of(config.invocation_params.dir / path) in (BASELINE, CASE_LIST):
            raise BadInput(f"{path} is no test. Write --gpu-baseline={path}, once for each file")
    options = {option.ini_key: option for option in OPTIONS.values()}
    for key in unknown_ini_keys(config):
        plain = key.lower().lstrip("-").replace("-", "_")
        for near in get_close_matches(plain, options, 1, 0.8) if plain.startswith("gpu") else ():
            advice = near if options[near].ini_type else f"{options[near].flag} in `addopts`"
            raise BadInput(f"{config.inipath} has the unknown key {key}. Write {advice}")


def _check_configuration_was_found(config: pytest.Config) -> None:
    """pytest takes an existing file after a space for a test path, and seeks its ini file there."""
    spaced = spaced_values(config.invocation_params.args)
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
