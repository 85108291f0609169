"""Steps, the phases of a run and the verdict, on made-up timelines."""

import pytest

from analysis.made_program import DTOH, HTOD, LOAD, Program, access, found
from harness import TRACES

MS = 10**6


def phases_of(report):
    return {row["phase"]: row for row in report["phases"]}


def run_steps(program, count, us=1000):
    for _ in range(count):
        for _ in range(3):
            program.launch(10, us / 4, name="inner")
        program.launch(11, us / 4, name="outer")


class TestSteps:
    def test_the_outer_loop_gives_the_step_and_rare_output_does_not(self, shell, program):
        for _ in range(5):
            run_steps(program, 20)
            program.launch(12, 100, name="output")
        report = program.report(shell)
        assert report["steps"] == 100
        assert report["step_ns"] == pytest.approx(MS, rel=0.02)

    def test_a_finding_has_its_saving_for_each_step(self, shell, program):
        for _ in range(100):
            program.launch(10, 100)
            program.copy(11, DTOH, 1, 8)
            program.compute(70, 400)
        finding = program.report(shell)["findings"][0]
        assert finding["step_saving_ns"] == pytest.approx(400_000, rel=0.1)

    @pytest.mark.parametrize(("trials", "steps"), [(4, 20), (10, None)])
    def test_a_few_trial_steps_from_another_line_are_warm_up(self, shell, program, trials, steps):
        for caller, count, pause_us in (20, trials, 5000), (30, 20, 0):
            for _ in range(count):
                program.launch([("step", 10), ("main", caller)], 1000)
                program.compute(None, pause_us)
        report = program.report(shell)
        assert report["steps"] == steps
        assert (report["steady_ns"] < 21 * MS) == bool(steps)

    def test_a_range_may_hold_several_launches_of_one_kernel(self, shell, program):
        for _ in range(10):
            with program.range("step"):
                for _ in range(7):
                    program.launch(10, 100)
                program.wait(11)
        assert program.report(shell)["steps"] == 10

    def test_layers_between_a_small_first_and_last_kernel_are_no_steps(self, shell, program):
        for _ in range(30):
            program.launch(10, 5, name="embed")
            for _ in range(12):
                program.launch(11, 100, name="attend")
                program.launch(12, 100, name="multiply")
            program.launch(13, 5, name="head")
        assert program.report(shell)["steps"] == 30

    def test_a_solver_may_take_other_iterations_in_each_step(self, shell, program):
        iterations = [20, 31, 17, 25, 22, 40]
        for count in iterations:
            program.copy(10, HTOD, 1, 10**7)
            for _ in range(count):
                program.launch(11, 100, name="multiply")
            program.wait(12)
        report = program.report(shell)
        assert report["steps"] == len(iterations)
        assert report["step_ns"] == pytest.approx(MS + 101_000 * sum(iterations) / 6, rel=0.02)

    @pytest.mark.parametrize("phase", [0, 1, 19])
    def test_work_in_every_20th_step_encloses_no_steps(self, shell, program, phase):
        for step in range(100):
            if step % 20 == phase:
                program.launch(12, 10, name="output")
                program.copy(13, DTOH, 1, 8)
            run_steps(program, 1)
        assert program.report(shell)["steps"] == 100

    def test_batches_that_are_uploaded_stay_steps_within_epochs(self, shell, program):
        for _ in range(5):
            program.launch(5, 10, name="shuffle")
            for _ in range(20):
                program.copy(6, HTOD, 1, 8)
                run_steps(program, 1)
            program.wait(12)
        assert program.report(shell)["steps"] == 100

    def test_kernels_that_a_library_swaps_are_no_steps(self, shell, program):
        for step in range(120):
            program.launch(10, 100, name="own")
            program.launch(11, 100, name=f"variant{step % 2}" if step < 110 else "large")
        assert program.report(shell)["steps"] == 120

    def test_sweeps_that_change_their_order_make_no_step_of_two(self, shell, program):
        for step in range(87):
            program.launch(10, 100, name="pressure")
            for turn, line in enumerate((20, 21) if step % 2 else (21, 20)):
                path = (("sweep", line), ("main", 30 + turn))
                program.launch(path, 100, name=f"sweep{line}")
        assert program.report(shell)["steps"] == 87

    def test_a_kernel_of_the_set_up_that_comes_again_at_the_end_is_no_loop(self, shell, program):
        for _ in range(6):
            program.launch(5, 10, name="fill")
        run_steps(program, 100)
        program.wait(12)
        program.compute(70, 5000)
        program.launch(5, 10, name="fill")
        assert program.report(shell)["steps"] == 100

    def test_two_phases_have_no_step_and_keep_their_findings(self, shell, program):
        for _ in range(50):
            program.launch(10, 100, name="first")
            program.wait(11)
        for _ in range(50):
            program.launch(20, 100, name="second")
        report = program.report(shell)
        assert (report["steps"], report["step_ns"]) == (None, None)
        assert found(report, "idle-sync")[0]["line"] == 11


class TestWarmUp:
    def test_compiling_in_the_first_steps_is_left_out(self, shell, program):
        for step in range(100):
            run_steps(program, 1)
            if step in (0, 5):
                program.wait(12)
                program.compute(70, 300_000)
                program.call("cuModuleLoadData", 13, program.now + 2000)
        report = program.report(shell)
        assert (report["findings"], report["steps"]) == ([], 94)
        assert phases_of(report)["warm-up"]["phase_ns"] > 600 * MS

    def test_autotuning_is_left_out(self, shell, program):
        for variant in range(10):
            program.compute(70, 50_000)
            for _ in range(10):
                program.launch(5, 500, name=f"variant{variant}")
                program.wait(6)
        run_steps(program, 100)
        report = program.report(shell)
        assert (report["findings"], report["steps"]) == ([], 100)

    def test_slow_output_that_comes_again_is_no_warm_up(self, shell, program):
        for _ in range(4):
            run_steps(program, 1)
            program.copy(12, DTOH, 1, 8)
            program.compute(70, 50_000)
            run_steps(program, 24)
        report = program.report(shell)
        assert report["steps"] == 100
        assert report["findings"][0]["saving_ns"] == pytest.approx(200 * MS, rel=0.1)

    def test_long_first_kernels_are_work(self, shell, program):
        for level in range(8):
            program.launch(10, 10 + 400_000 / 8**level)
        report = program.report(shell)
        assert report["steps"] == 8
        assert report["steady_ns"] > 450 * MS

    def test_many_stages_before_a_loop_are_no_autotuning(self, shell, program):
        for stage in range(10):
            program.launch(50 + stage, 20_000, name=f"stage{stage}")
        run_steps(program, 100)
        assert program.report(shell)["steady_ns"] > 300 * MS

    def test_check_compares_the_same_steps_whatever_the_warm_up(self, shell):
        for name, pause in ("before", 0), ("after", 50_000):
            program = Program(shell.dir / name)
            run_steps(program, 2)
            program.wait(12)
            program.compute(70, pause)
            run_steps(program, 8)
            assert program.report(shell)["steps"] == (8 if pause else 10)
        shell.read("check", "--baseline", "after", "--max-slowdown", "5%", "before")


class TestWholeRun:
    def test_a_short_loop_between_a_trial_and_a_long_check(self, shell, program):
        program.call("cudaMalloc", 3, program.now + 250_000)
        program.copy(4, HTOD, 1, 8)
        program.launch(5, 250, name="inner")
        program.compute(60, 100_000)
        run_steps(program, 20)
        program.copy(13, DTOH, 1, 8)
        program.compute([("check", 80), ("main", 14)], 400_000)
        program.allocate(15, 1, is_free=True)
        report = program.close_and_report(shell)
        phases = phases_of(report)
        assert (report["findings"], report["steps"]) == ([], 20)
        assert sum(row["phase_ns"] for row in phases.values()) == report["wall_ns"]
        assert phases["steady state"]["share"] == pytest.approx(20 / 772, rel=0.05)
        assert phases["start-up"]["line"] == 3
        assert phases["verification"]["function"] == "check"
        assert phases["verification"]["phase_ns"] == pytest.approx(400 * MS, rel=0.01)

    def test_a_long_first_copy_is_not_the_start_of_cuda(self, shell, program):
        program.call("cudaFree", 5, program.now + 200_000)
        program.compute(6, 3_000_000)
        program.copy(7, HTOD, 1, 4 * 10**9)
        run_steps(program, 100)
        assert phases_of(program.report(shell))["start-up"]["line"] == 6

    def test_host_code_is_not_the_start_of_cuda(self, shell, program):
        program.call("cudaGetDeviceCount", 4, program.now + 10)
        program.compute(5, 300_000)
        program.call("cudaMalloc", 6, program.now + 150_000)
        run_steps(program, 100)
        start_up = phases_of(program.report(shell))["start-up"]
        assert start_up["line"] == 5
        assert start_up["largest_part_ns"] == pytest.approx(300 * MS, rel=0.01)

    def test_a_check_after_the_last_call_is_no_shutdown(self, shell, program):
        run_steps(program, 20)
        program.wait(12)
        for _ in range(20):
            program.compute(80, 4000)
        verification = phases_of(program.close_and_report(shell))["verification"]
        assert (verification["line"], round(verification["phase_ns"] / MS)) == (80, 78)

    def test_the_time_around_a_window_is_not_named(self, shell, program):
        start = program.now = 10_000_000
        run_steps(program, 100)
        program.wait(12)
        times = program.times(start, program.now)
        end = times["start_ns"] + times["duration_ns"]
        program.add("recorded_window", start_ns=times["start_ns"], end_ns=end)
        program.now += 20_000_000
        program.is_partial = True
        phases = phases_of(program.close_and_report(shell))
        assert {name for name, row in phases.items() if row["share"] > 0.01} == {"not recorded"}

    def test_a_killed_run_has_no_shutdown(self, shell):
        phases = phases_of(shell.json("report", "--run", "endless-faulty", TRACES / "faults.db"))
        assert phases["shutdown"]["phase_ns"] == 0
        assert "Synchronize" in phases["unfinished"]["largest_part"]


class TestVerdict:
    def test_a_busy_gpu_alone_is_not_healthy(self, shell, program):
        run_steps(program, 100)
        report = program.report(shell)
        assert (report["findings"], report["healthy"]) == ([], False)
        assert report["unexplained_ns"] == pytest.approx(report["steady_ns"], rel=0.01)
        unexplained = report["unexplained"]
        assert (unexplained["name"], unexplained["line"]) == ("inner", 10)
        assert "--memory" in unexplained["next"]

    @pytest.mark.parametrize(
        ("idle_gpu", "pause", "is_healthy"),
        [(False, 0, True), (True, 0, False), (False, 20, False)],
    )
    def test_kernels_at_their_limit(self, shell, program, idle_gpu, pause, is_healthy):
        """They are not enough if a GPU idles, or if the program sleeps for seconds at its end."""
        program.measure(10, [access(20, LOAD, 2**23, 2**30)])
        for _ in range(100):
            program.launch(10, 400)
            if idle_gpu:
                program.launch(11, 4, name="tiny", beside=True, gpu=1)
        program.wait(12)
        program.allocate(13, 1, is_free=True)
        program.now += pause * 10**6
        assert program.close_and_report(shell)["healthy"] == is_healthy

    def test_a_slow_first_launch_is_not_blamed_for_steady_state(self, shell, program):
        program.gpu_free += 900
        for _ in range(5):
            program.launch(10, 100)
        assert program.report(shell)["unexplained"]["kind"] == "kernels"

    def test_what_a_finding_saves_is_explained(self, shell, program):
        for _ in range(100):
            program.launch(10, 400)
            program.copy(11, DTOH, 1, 8)
            program.compute(70, 600)
        report = program.report(shell)
        assert report["unexplained_ns"] == pytest.approx(0.42 * report["steady_ns"], rel=0.1)
        assert report["unexplained"]["kind"] == "kernels"

    def test_the_largest_unexplained_part_is_not_what_a_finding_saves(self, shell, program):
        for _ in range(50):
            program.launch(10, 20)
            program.compute([("fill", 70), ("main", 11)], 1000)
            program.call("cudaMemPrefetchAsync", 12, program.now + 600)
        report = program.report(shell)
        assert report["findings"][0]["line"] == 70
        assert report["unexplained"]["line"] == 12

    def test_launches_without_kernels_are_not_called_nothing(self, shell, program):
        for _ in range(7):
            program.call("cudaLaunchKernel", 10, program.now + 4)
        report = program.report(shell)
        assert not report["healthy"]
        assert "7 launches" in report["warnings"][report["warning_ids"].index("no-gpu-work")]


def test_host_work_that_mostly_runs_beside_the_gpu_is_told_whole(shell):
    program = Program(shell.dir / "run")
    for _ in range(40):
        program.launch(10, 900)
        program.compute(20, 1000)
    (finding,) = found(program.report(shell), "idle-host-work")
    assert "takes 39.0 ms in all" in finding["message"]
