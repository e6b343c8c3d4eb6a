"""Options for this repository's own tests."""

pytest_plugins = ["pytester"]


def pytest_addoption(parser):
    parser.addoption(
        "--slow-setup",
        metavar="NAME",
        help="run only the tests that need the slow set-up of this tox environment",
    )
    parser.addoption(
        "--record-baselines",
        action="store_true",
        help="save each rig's full baseline anew, in place of holding the rig to it",
    )


def pytest_configure(config):
    config.addinivalue_line("markers", "slow_setup(name): runs only in that tox environment")
    config.addinivalue_line("markers", "further: another of a kind, which .ci/run leaves out")


def pytest_collection_modifyitems(config, items):
    wanted = config.getoption("--slow-setup")
    kept, dropped = [], []
    for item in items:
        marker = item.get_closest_marker("slow_setup")
        (kept if (marker and marker.args[0]) == wanted else dropped).append(item)
    if dropped:
        config.hook.pytest_deselected(items=dropped)
        items[:] = kept
