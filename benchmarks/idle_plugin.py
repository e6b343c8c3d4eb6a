"""What the installed plugin adds to a pytest run that has no tests and no --gpu."""

import statistics
import tempfile

from measure import ONLY_OURS, PYTEST, timed

RUNS = 60


def main():
    without = ONLY_OURS | {"PYTEST_PLUGINS": ""}
    with tempfile.TemporaryDirectory() as folder:
        # Alternating runs share whatever else the machine is doing.
        pairs = [
            [timed(PYTEST, folder, environment).seconds for environment in (without, ONLY_OURS)]
            for _ in range(RUNS)
        ]
    alone, loaded = (statistics.median(times) for times in zip(*pairs, strict=True))
    print(f"pytest: {alone * 1000:.0f} ms alone, {loaded * 1000:.0f} ms with the plugin")
    print(f"added: {loaded / alone - 1:.1%}")


if __name__ == "__main__":
    main()
