"""The solver's numbers, on the back ends that run without a GPU."""

import expected
import harness
from harness import SOLVER, needs


class Solver(harness.Case):
    def setUp(self):
        super().setUp()
        self.env["ACC_DEVICE_TYPE"] = "host"

    def test_a_cavity_mode_matches_the_exact_discrete_solution(self):
        for size, steps in (16, 1), (21, 137), (32, 500):
            expected.check_cavity(self, self.solve("--cavity", "--size", size, "--steps", steps))

    def test_the_walls_absorb_the_pulse(self):
        during, after = (self.solve("--size", 40, "--steps", s)["energy"] for s in (60, 600))
        self.assertGreater(during, 0.001)
        self.assertLess(after, 1e-6 * during)

    def test_the_checksum_sees_a_single_step(self):
        sums = {self.solve("--size", 16, "--steps", steps)["checksum"] for steps in (50, 51)}
        self.assertEqual(len(sums), 2)

    @needs("mpi")
    def test_the_checksum_is_the_same_for_any_ranks_and_stage(self):
        for scene in (), ("--cavity",), ("--ring",):
            sums = {
                self.solve("--size", 29, "--steps", 70, "--stage", stage, *scene, ranks=n)[
                    "checksum"
                ]
                for stage in ("naive", "tuned")
                for n in (1, 2, 3)
            }
            self.assertEqual(len(sums), 1, scene)

    @needs("mpi")
    def test_slabs_of_one_plane(self):
        sums = {self.solve("--size", 8, "--steps", 50, ranks=n)["checksum"] for n in (1, 8)}
        self.assertEqual(len(sums), 1)

    @needs("mpi", "openacc")
    def test_openacc_on_the_host_equals_the_cpu(self):
        flags = ("--size", 29, "--steps", 70)
        reference = self.solve(*flags)["checksum"]
        for stage in "naive", "tuned":
            result = self.solve(*flags, "--backend", "openacc", "--stage", stage, ranks=2)
            self.assertEqual(result["checksum"], reference)

    def test_wrong_arguments_are_named(self):
        for flags, words in (
            (("--size", "4"), "from 8 to 16384"),
            (("--steps", "1x"), "not '1x'"),
            (("--backend", "metal"), "it has: cpu"),
            (("--stage", "fast"), "choose from naive, resident"),
            (("--precision", "half"), "fp32 or fp64"),
            (("--ring", "--cavity"), "give one of them"),
            (("--size", "16384"), "use --size"),
            (("--size",), "needs a value"),
            (("--sise", "9"), "unknown option '--sise'"),
            (("--json", "-size", "9"), "unknown option '-size'"),
        ):
            self.assertIn(words, self.execute(SOLVER, *flags, status=2).stderr)

    def test_a_summary_that_cannot_be_written_is_a_failure(self):
        done = self.execute("sh", "-c", '"$0" --size 8 >/dev/full', SOLVER, status=1)
        self.assertIn("cannot write the summary", done.stderr)


harness.main()
