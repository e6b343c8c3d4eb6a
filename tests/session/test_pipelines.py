"""Random pipelines on a build with a regression, among the files that a green build left."""

import random
import shutil

import pytest

from tests.cli.running import gpuinterop
from tests.session.ids import R8, RG8, RGBA8, RGBA16F, only

REGRESSIONS = (
    {"r8/*": "mismatch"},
    {"r8/*": "decline"},
    {"close": "crash"},
    {"open": "unavailable"},
)
WHOLE = {"results.jsonl": ()}
SHARDS = {"1.jsonl": ("--gpu-shard=1/2",), "2.jsonl": ("--gpu-shard=2/2",)}
ATTEMPTS = {
    "run": (),
    "stop early": ("-x",),
    "mistype": ("--gpu-flakes=missing.txt",),
    "rerun": ("--reruns=1",),
    "last failed": ("--lf",),
    "resume": ("--gpu-resume",),
}


class Pipeline:
    """One build's commands. It may give them its label, or not."""

    def __init__(self, project, label, *, labelled):
        self.project = project
        self.folder = project.folder
        self.run_label = [f"--gpu-label={label}"] if labelled else []
        self.file_label = [f"--label={label}"] if labelled else []

    def pytest(self, name, *options):
        words = (only(R8, RG8, RGBA8, RGBA16F), f"--gpu-results={name}", *self.run_label)
        return self.project.pytest("--gpu", *words, *options)

    def gate(self, name, *options):
        return self.pytest(name, "--gpu-baseline=base.txt", *options)

    def command(self, *words):
        return gpuinterop(self.folder, *words, *self.file_label).code

    def verdicts(self, names):
        """The exit code of each command that judges the build by these files."""
        codes = {}
        if len(names) > 1:
            codes["merge"] = self.command("merge", *names, "--file=merged.jsonl")
            codes["merge a part"] = self.command("merge", names[0])
            codes["merge a part twice"] = self.command("merge", names[1], names[1])
            names = [*names, "merged.jsonl"]
        for name in names:
            for old in ("base.txt", "old.jsonl"):
                codes[f"compare {old} {name}"] = self.command("compare", old, name)
            shutil.copy("base.txt", "updated.txt")
            # To accept a regression is no verdict, but the baseline must then show it.
            code = self.command("baseline", name, "--file=updated.txt")
            codes[f"baseline {name}"] = code or self.shows_a_regression("updated.txt")
        return codes

    def shows_a_regression(self, name):
        return gpuinterop(self.folder, "compare", "base.txt", name).code


@pytest.fixture(scope="module")
def green_builds(tmp_path_factory):
    return tmp_path_factory.mktemp("green")


def after_a_green_build(project, green_builds, *, labelled):
    """Fills the folder as the last build left it, with pytest's cache."""
    kept = green_builds / str(labelled)
    if not kept.exists():
        green = Pipeline(project, "build 1", labelled=labelled)
        assert green.pytest("old.jsonl", "--gpu-save-baseline=base.txt").code == 0
        for name, shard in (WHOLE | SHARDS).items():
            assert green.gate(name, *shard).code == 0
        # The commands can pass, so their failures below mean something.
        assert set(green.verdicts([*WHOLE]).values()) == {0}
        codes = green.verdicts([*SHARDS])
        assert {each for each, code in codes.items() if code == 0} == {
            "merge",
            "compare base.txt merged.jsonl",
            "compare old.jsonl merged.jsonl",
            "baseline merged.jsonl",
        }
        shutil.copytree(project.folder, kept)
    shutil.copytree(kept, project.folder, dirs_exist_ok=True)
    return Pipeline(project, "build 2", labelled=labelled)


def cut(path, chance):
    data = path.read_bytes()
    lines = data.splitlines(keepends=True)
    whole_lines = b"".join(lines[: chance.randrange(len(lines) or 1)])
    path.write_bytes(chance.choice([whole_lines, data[: chance.randrange(len(data) or 1)]]))


@pytest.mark.parametrize("seed", range(16))
def test_no_command_passes_a_build_with_a_regression(project, green_builds, seed):
    chance = random.Random(seed)
    labelled, files = bool(seed & 4), SHARDS if seed & 8 else WHOLE
    pipeline = after_a_green_build(project, green_builds, labelled=labelled)
    project.misbehave(REGRESSIONS[seed % len(REGRESSIONS)])
    steps = [
        (chance.choice([*ATTEMPTS, "resume", "cut", "cut"]), chance.choice([*files]))
        for _ in range(4)
    ]
    # With no label, only a run that starts anew can tell that a file is the last build's.
    anew = [] if labelled else [(chance.choice(["run", "mistype"]), name) for name in files]

    for done, (step, name) in enumerate(anew + steps, 1):
        story = (anew + steps)[:done]
        if step == "cut":
            cut(project.folder / name, chance)
        else:
            run = pipeline.gate(name, *files[name], *ATTEMPTS[step])
            assert run.code or files is SHARDS, (story, run.output)  # One may have no fault.
        if done >= len(anew):
            passed = [each for each, code in pipeline.verdicts([*files]).items() if code == 0]
            assert not passed, story
