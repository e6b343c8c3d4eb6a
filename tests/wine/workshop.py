"""Reproducers that are recorded under Wine, built with MinGW, and run there."""

import shlex

from tests.repro.conftest import Workshop
from tests.wine import rig, stand_ins


class WineWorkshop(Workshop):
    """It records, and runs, on the Wine rig."""

    def _make_toolkit(self):
        return {"CUDA_PATH": str(rig.TOOLKIT), "SYSTEMROOT": str(rig.SYSTEM.parent)}

    def _repro(self, *arguments):
        arguments = [it for it in arguments if it != "--emulate"]
        command = ("-m", "pytest_gpuinterop", "repro", *arguments)
        ran = rig.python(self.folder, *command)
        assert ran.code == 0, ran.output

    def build(self, case_id):
        """The stand-in for handles works only if it is loaded first, so it is linked in."""
        options = [f"-I{stand_ins.include_folder(rig.FOLDER)}", "-Wl,-u,memory_new"]
        return super().build(case_id, shlex.join([*options, str(rig.SYSTEM / stand_ins.HANDLES)]))

    def run(self, case_id, **variables):
        return rig.run(f"{self.build(case_id)}.exe", cwd=self.folder, env=variables)
