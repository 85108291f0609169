"""Ranks, stages, precisions and the back ends that need no GPU, on scenes with every feature."""

import harness
from harness import needs
from solver.agreement import PLANES, SCENES, check_agreement, check_outputs, run_scene


@needs("inih")
class Agreement(harness.Case):
    def setUp(self):
        super().setUp()
        self.env["ACC_DEVICE_TYPE"] = "host"

    def test_stages(self):
        self.assertTrue(check_agreement(self, "cpu", ("naive", "queued", "unfused"), (1,), "fp32"))

    @needs("mpi")
    def test_uneven_slabs(self):
        for precision, stages in ("fp32", ("tuned", "naive")), ("fp64", ("overlap", "tuned")):
            self.assertTrue(check_agreement(self, "cpu", stages, (2, 5), precision))

    @needs("mpi")
    def test_slabs_of_one_plane(self):
        for name, planes in PLANES.items():
            self.assertTrue(check_agreement(self, "cpu", ("tuned",), (planes,), "fp32", [name]))

    @needs("mpi", "openacc")
    def test_openacc_on_the_host(self):
        self.assertTrue(check_agreement(self, "openacc", ("naive", "tuned"), (1, 3), "fp32"))
        self.assertTrue(check_agreement(self, "openacc", ("tuned",), (1,), "fp64"))

    def test_fp32_follows_fp64(self):
        for name in SCENES:
            single, double = (run_scene(self, name, precision=p) for p in ("fp32", "fp64"))
            share = check_outputs(self, single, double, "fp32")
            print(f"# {name}: {share:.2g}")
            self.assertGreater(share, 1e-9)


harness.main()
