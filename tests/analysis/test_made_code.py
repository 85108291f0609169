"""The findings inside kernels that no stored recording has, on made-up code and samples."""

import pytest

from altered import altered
from analysis.made_code import (
    BARRIER,
    LONG_SCOREBOARD,
    MIO_THROTTLE,
    NO_MEMORY_PASS,
    STORED,
    Op,
    loop,
    with_code,
    with_functions,
)
from slow_kernels import findings_in, saved_share

HOST = "lone_sum"  # Each of its warps has time for about 420 instructions.


def kernels(shell, trace):
    return shell.json("kernels", "--all", "--run", "slow", trace)


def limit_of(report, name):
    return next(row for row in report["kernel_limits"] if row["short_name"] == f"{name}<false>")


def judged(shell, ops, library=None):
    """The findings, the limit and the hot lines of a kernel with this code."""
    report = kernels(shell, with_code(shell, f"{HOST}<false>", ops, library))
    lines = [row for row in report["kernel_lines"] if row["short_name"].startswith(HOST)]
    return findings_in(report, HOST), limit_of(report, HOST), lines


class TestTreeOfBarriers:
    def rounds(self, count, is_sparse):
        step = "part[i] += part[i + half];"
        accesses = [Op(name, step, is_conditional=is_sparse) for name in ("LDS", "LDS", "STS")]
        after = Op("ISETP", "half /= 2;", stalls={BARRIER: 0.2})
        body = loop(count, *accesses, Op("FADD", step), Op("BAR", "__syncthreads();"), after)
        return [Op("LDG", stalls={LONG_SCOREBOARD: 0.3}), *body]

    def test_many_rounds_with_few_threads_are_told_to_shuffle(self, shell):
        (finding,), _, _ = judged(shell, self.rounds(10, True))
        assert finding["id"] == "kernel-barrier"
        assert finding["evidence"]["variant"] == "sparse rounds"
        assert finding["source"] == "__syncthreads();"
        assert "10 barriers" in finding["message"]
        assert "__shfl_down_sync" in finding["fix"]
        assert 0.4 < saved_share(finding) < 0.7  # The wait for the load stays.

    @pytest.mark.parametrize(("count", "is_sparse"), [(10, False), (2, True)])
    def test_few_rounds_or_rounds_of_all_threads_are_left_alone(self, shell, count, is_sparse):
        assert judged(shell, self.rounds(count, is_sparse))[0] == []


class TestTensorCores:
    def product(self, opcode):
        return loop(10, Op("LDS"), *[Op(opcode)] * 32)

    def test_a_library_that_multiplies_in_fp32(self, shell):
        (finding,), limit, _ = judged(shell, self.product("FFMA"), "libcublas.so.13")
        assert finding["id"] == "kernel-no-tensor-cores"
        assert finding["file"].endswith("cuda_kernels.cu")  # the call
        assert "TF32" in finding["fix"]
        assert limit["bound"] == "fp32 units"
        assert limit["limit_share"] / 2 < saved_share(finding) < 6 / 7

    def test_the_same_code_of_the_user_gets_no_such_advice(self, shell):
        assert judged(shell, self.product("FFMA"))[0] == []

    def test_a_kernel_with_tensor_cores_is_not_judged(self, shell):
        findings, limit, _ = judged(shell, self.product("HMMA"), "libcublas.so.13")
        assert findings == []
        assert (limit["bound"], limit["limit_share"]) == ("not judged: tensor cores", None)
        assert limit["flops_per_s"] is None


class TestDoubles:
    LINE = "weight = exp(-distance);"

    def test_a_function_in_double_gets_advice_that_holds_for_double(self, shell):
        special_case = [Op("BRA", self.LINE, is_conditional=True, jump=2), Op("DFMA", times=0)]
        body = loop(8, *[Op("DFMA", self.LINE)] * 14, *special_case, *[Op("DFMA")] * 6)
        (finding,), limit, _ = judged(shell, body)
        assert (finding["id"], finding["source"]) == ("kernel-slow-math", self.LINE)
        assert "expf" in finding["fix"]
        assert "fast_math" not in finding["fix"]
        assert (limit["bound"], limit["precision"]) == ("fp64 units", "fp64")

    def test_a_function_that_the_compiler_has_moved_out_of_the_loop_is_cheap(self, shell):
        assert judged(shell, loop(8, *[Op("DFMA", self.LINE)] * 20))[0] == []


def test_a_wait_for_the_queue_of_shared_memory_counts_at_the_accesses(shell):
    first = Op("S2R", "int i = threadIdx.x;", stalls={MIO_THROTTLE: 0.7})
    _, limit, lines = judged(shell, [first, *loop(4, Op("LDS", "sum += tile[i];"), Op("FADD"))])
    assert (lines[0]["source"], lines[0]["cause"]) == ("sum += tile[i];", "shared memory")
    assert lines[0]["share"] > 0.7
    assert limit["bound"] == "waits for shared memory"


def test_a_warp_may_wait_some_instructions_after_its_barrier(shell):
    late = Op("LDS", "x = tile[i];", stalls={BARRIER: 0.6})
    _, _, lines = judged(shell, loop(20, Op("BAR", "__syncthreads();"), Op("ISETP"), late))
    assert (lines[0]["source"], lines[0]["cause"]) == ("__syncthreads();", "barriers")


def test_samples_alone_do_not_take_cached_loads_for_the_bandwidth(shell):
    """The loads ask for more than memory can deliver."""
    _, limit, _ = judged(shell, [Op("LDG", stalls={LONG_SCOREBOARD: 0.03})] * 24)
    assert limit["bound"] == "waits for loads"
    assert (limit["limit_share"], limit["bytes_per_s"]) == (None, None)


class TestSeparateFunctions:
    def test_a_function_belongs_to_the_only_kernel_that_can_have_called_it(self, shell):
        inlined = kernels(shell, altered(shell, STORED, NO_MEMORY_PASS, "inlined.db"))
        separate = kernels(shell, with_functions(shell, "literal<false>"))
        (wanted,), (found,) = (findings_in(report, "literal") for report in (inlined, separate))
        assert (found["id"], found["line"]) == ("kernel-fp64", wanted["line"])
        assert found["saving_ns"] == pytest.approx(wanted["saving_ns"], rel=0.05)
        assert len(separate["findings"]) == len(inlined["findings"])

    def test_kernels_that_may_share_functions_get_no_verdict(self, shell):
        trace = with_functions(shell, "literal<false>", "uneven_warps<false>")
        report = kernels(shell, trace)
        for name in "literal", "uneven_warps":
            assert findings_in(report, name) == []
            assert limit_of(report, name)["bound"] == "not judged: separate functions"
        words = "check", "--run", "slow", "--forbid", "kernel-fp64", "--kernel", "literal*", trace
        assert "too little of the inside" in " ".join(shell.read(*words, status=1).stdout.split())
