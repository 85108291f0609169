"""Traces of the PyTorch profiler give the events, places and findings that they hold.

All traces here are made up, apart from the one that a real PyTorch writes, if it is installed.
"""

import json
import random
import sys

import pytest

from foreign import made_up
from foreign.made_up import AUTOGRAD, GEMM, NCCL, PID, RELU, Trace, training, training_step
from harness import needs, needs_modules, warnings_of

pytestmark = needs("yajl")

KERNELS = "SELECT name, label, function, file, line, count(*) FROM kernels GROUP BY 1, 2, 3, 4, 5"
WAITS = "SELECT kind, stream FROM synchronizations ORDER BY start_ns"


def saved(shell, trace, name="trace.json"):
    return trace.save(shell.dir / name)


def test_events_keep_their_counts_sizes_and_times(shell):
    trace = training()
    trace.call("cudaMemsetAsync")
    trace.work("gpu_memset", "Memset (Device)", 0.125, bytes=512)
    path = saved(shell, trace)
    assert shell.rows("SELECT count(*), sum(end_ns - start_ns) FROM kernels", path) == [
        f"36|{6 * 442_000}"
    ]
    shapes = "SELECT DISTINCT grid_x, grid_y, block_x, registers, shared_bytes, local_bytes"
    assert shell.rows(f"{shapes} FROM kernels", path) == ["800|2|256|32|1024|"]
    copies = "SELECT direction, bytes, count(*) FROM transfers GROUP BY 1, 2"
    assert shell.rows(copies, path) == ["DtoH|4|6", f"HtoD|{1 << 20}|6"]
    assert shell.rows("SELECT bytes, end_ns - start_ns FROM memsets", path) == ["512|125"]
    assert shell.value("SELECT count(*) FROM cuda_calls", path) == str(trace.correlation)
    assert shell.value("SELECT count(*) FROM nvtx_ranges", path) == "12"
    assert shell.rows("SELECT name, multiprocessors FROM devices", path) == ["Made-up GPU|100"]
    date = made_up.BASE_NS + made_up.START * 1000
    process = "SELECT pid, command, start_ns + realtime_offset_ns FROM processes"
    assert shell.rows(process, path) == [f"{PID}|python|{date}"]


def test_a_date_keeps_its_nanoseconds(shell):
    trace = Trace()
    trace.kernel(GEMM, 1)
    trace.members["baseTimeNanoseconds"] = 0
    trace.events[0]["ts"], trace.events[1]["ts"] = "CALL", "KERNEL"
    text = json.dumps(trace.document()).replace('"CALL"', "1.7e15")
    (shell.dir / "t.json").write_text(text.replace('"KERNEL"', "1700000000000007.123"))
    date = "SELECT k.start_ns + realtime_offset_ns FROM kernels k JOIN processes USING (process_id)"
    assert shell.value(date, "t.json") == "1700000000000007123"


def test_a_kernel_has_its_operator_and_the_users_function(shell):
    assert shell.rows(KERNELS, saved(shell, training())) == [
        f"{GEMM}|AddmmBackward0|learn|train.py|40|6",
        f"{GEMM}|aten::linear|forward|model.py|8|12",
        f"{RELU}|aten::ones_like|learn|train.py|40|6",
        f"{RELU}|aten::relu|forward|model.py|8|12",
    ]
    summary = shell.json("summary", "trace.json")
    assert summary["operators"][0]["total_ns"] == 1_200_000
    assert "where its function begins" in warnings_of(summary)["foreign-recording"]
    assert (
        "linear.py:124" in shell.read("gaps", "--all", "--blame", "torch/nn/*", "trace.json").stdout
    )


def test_the_form_of_the_file_does_not_matter(shell):
    trace = training(loading=2000)
    wanted = shell.json("report", saved(shell, trace))["findings"]
    random.Random(1).shuffle(trace.events)
    for event in trace.events:
        event["args"]["Input Dims"] = [[1, {"ts": 1, "name": "x"}], [], None, True]
    reordered = {"traceEvents": trace.events, **trace.members}
    (shell.dir / "no suffix").write_text("\ufeff" + json.dumps(reordered, sort_keys=False))
    assert wanted
    for path in "no suffix", saved(shell, trace, "packed.json.gz"):
        assert shell.json("report", path)["findings"] == wanted


def test_the_format_of_pytorch_1(shell):
    trace = Trace()
    stack = "/v/lib/python3.7/site-packages/torch/nn/functional.py(9): relu;net.py(12): forward"
    with trace.operator("ProfilerStep#1"), trace.operator("forward"):
        with trace.operator("aten::relu", **{"Call stack": stack, "External id": 1}):
            trace.kernel(RELU, 0)
    names = {"cpu_op": "Operator", "cuda_runtime": "Runtime", "kernel": "Kernel"}
    for event in trace.events:
        event.update(cat=names[event["cat"]], ts=int(event["ts"]), dur=int(event["dur"]))
        event["tid"] = "stream 7" if event["cat"] == "Kernel" else str(PID)
    (shell.dir / "old.json").write_text(json.dumps(trace.events))
    assert shell.rows(KERNELS, "old.json") == [f"{RELU}|aten::relu|forward|net.py|12|1"]
    assert shell.rows("SELECT name FROM nvtx_ranges", "old.json") == ["ProfilerStep#1", "forward"]
    assert shell.rows("SELECT stream, end_ns > start_ns FROM kernels", "old.json") == ["7|1"]


@pytest.mark.parametrize("has_python", [True, False])
def test_slow_loading_is_the_first_finding(shell, has_python):
    report = shell.json("report", saved(shell, training(has_python=has_python, loading=2000)))
    first = report["findings"][0]
    assert first["id"] == "idle-host-work"
    assert "load batch 7" in first["message"]
    assert 0.7 * 5 * 2e6 < first["saving_ns"] <= 5 * 2.1e6
    place = (first["file"], first["function"]) if has_python else first["source"]
    assert place == (("train.py", "<module>") if has_python else "aten::item after aten::ones_like")
    said = warnings_of(report)["foreign-recording"]
    assert "slows down every operator" in said
    assert ("with_stack=True" in said) != has_python


def test_a_fix_is_in_pytorchs_words(shell):
    trace = Trace()
    for _ in range(100):
        with trace.operator("aten::sum"):
            trace.kernel(RELU, 30)
        with trace.operator("aten::item"):
            trace.copy("DtoH (Device -> Pinned)", 4, 2)
            trace.wait()
    first = shell.json("report", saved(shell, trace))["findings"][0]
    assert (first["id"], first["source"]) == ("idle-sync", "aten::item after aten::sum")
    assert ".item()" in first["fix"]


def test_dispatch_before_a_copy_belongs_to_the_wait(shell):
    trace = Trace()
    with trace.python("train.py(5): log"):
        for _ in range(100):
            with trace.operator("aten::sum"):
                trace.kernel(RELU, 2)
            trace.now += 40
            with trace.operator("aten::item"):
                trace.copy("DtoH (Device -> Pinned)", 4, 2)
                trace.wait()
    findings = shell.json("report", "--all", saved(shell, trace))["findings"]
    assert "idle-sync" in [finding["id"] for finding in findings]
    assert "idle-host-work" not in [finding["id"] for finding in findings]


def test_slow_dispatch_is_no_work_of_the_users(shell):
    trace = Trace()
    for _ in range(100):
        with trace.operator("aten::relu"):
            trace.now += 200
            trace.kernel(RELU, 5)
    findings = shell.json("report", saved(shell, trace))["findings"]
    assert [finding["id"] for finding in findings] == ["idle-launch-bound"]


@pytest.mark.parametrize("steps", [2, 3, 6])
def test_steps_are_those_of_the_profiler(shell, steps):
    trace = training(steps)
    with trace.range("ProfilerStep#99"):  # from the last step() until the profiler stops
        trace.wait("cudaDeviceSynchronize")
    assert shell.json("report", saved(shell, trace))["steps"] == steps


def test_waiting_for_the_backward_pass_is_no_host_work(shell):
    trace = Trace()
    for _ in range(5):
        with trace.operator("aten::ones_like"):
            trace.kernel(RELU, 2)
        trace.thread = AUTOGRAD
        for _ in range(400):
            with trace.operator("autograd::engine::evaluate_function: MulBackward0"):
                trace.now += 45
                trace.kernel(GEMM, 49)
        trace.thread = PID
        trace.now += 2000
    findings = shell.json("report", saved(shell, trace))["findings"]
    assert 0 < sum(f["saving_ns"] for f in findings if f["id"] == "idle-host-work") <= 4 * 2.1e6


@pytest.mark.parametrize("cause", ["step", "buffer"])
def test_the_profilers_own_time_is_not_the_programs(shell, cause):
    trace = Trace()
    with trace.python("train.py(1): <module>"):
        for _ in range(6):
            training_step(trace)
            if cause == "step":
                with trace.python("torch/profiler/profiler.py(800): step"):
                    trace.now += 2000
            else:
                trace.add("overhead", "Activity Buffer Request", trace.now, 2000)
                trace.now += 2000
        with trace.python("torch/profiler/profiler.py(900): stop"):
            trace.wait("cudaDeviceSynchronize")
    report = shell.json("report", saved(shell, trace))
    assert "idle-host-work" not in [finding["id"] for finding in report["findings"]]
    assert report["overhead_ns"] >= 4 * 2e6
    last = "SELECT file FROM cuda_calls WHERE name = 'cudaDeviceSynchronize'"
    assert shell.rows(last, "trace.json") == [""]


@pytest.mark.parametrize("is_recorded", [True, False])
def test_waits_between_streams(shell, is_recorded):
    trace = Trace()
    trace.kernel(GEMM, 500)
    record = trace.call("cudaEventRecord")
    wait = trace.call("cudaStreamWaitEvent")
    trace.free[20] = trace.free[7]
    trace.kernel(NCCL, 300, stream=20)
    trace.kernel(RELU, 10)
    end = trace.wait(stream=20)
    if is_recorded:  # with streams that cannot be inferred
        event = {"wait_on_stream": 8, "wait_on_cuda_event_record_corr_id": record}
        trace.add("cuda_sync", "Stream Wait Event", trace.now, 1, correlation=wait, stream=21)
        trace.events[-1]["args"].update(event)
        trace.add("cuda_sync", "Stream Sync", trace.now, 1, correlation=end, stream=21)
    streams = [row.split("|")[1] for row in shell.rows(WAITS, saved(shell, trace))]
    assert streams == (["8", "21", "21"] if is_recorded else ["7", "20", "20"])
    said = warnings_of(shell.json("summary", "trace.json"))["nccl-operations-missing"]
    assert "does not say what some kernels of NCCL do" in said


def test_a_graph_and_a_call_of_the_driver(shell):
    trace = Trace()
    trace.call("cudaGraphLaunch")
    trace.work("kernel", GEMM, 10)
    trace.work("kernel", RELU, 10)
    outer = trace.call("cudaLaunchKernel")
    trace.correlation += 1
    trace.add("cuda_driver", "cuLaunchKernel", trace.now - 3, 1, correlation=outer + 1)
    trace.work("kernel", GEMM, 10)
    launches = "SELECT c.name, graph_node FROM kernels JOIN cuda_calls c USING (call_id)"
    assert shell.rows(launches, saved(shell, trace)) == [
        "cudaGraphLaunch|1",
        "cudaGraphLaunch|2",
        "cudaLaunchKernel|",
    ]
    assert shell.value("SELECT count(*) FROM cuda_calls", "trace.json") == "2"


def test_lost_events_are_counted(shell):
    trace = training()
    trace.add("Trace", "PyTorch Profiler (0)", made_up.START + 4e9, 1000)
    for event in trace.events:
        event["ts"] = event.get("ts", 0) + 4e9 * (event.get("cat") != "Trace")
    kernels = [event for event in trace.events if event.get("cat") == "kernel"]
    kernels[0]["ts"] = 0
    kernels[1]["dur"] = "soon"
    kernels[2]["args"]["correlation"] = 99999
    warnings = warnings_of(shell.json("report", saved(shell, trace)))
    assert " 2 records" in warnings["records-lost"]
    assert " 3 launches" in warnings["events-missing"]
    assert " 1 of the 46 " in warnings["import"]


def test_ranks_and_cycles_form_runs(shell):
    for rank in range(2):
        for cycle in range(2):
            job = {"distributedInfo": {"rank": rank, "world_size": 3}, "host_name": f"n{rank}"}
            trace = training(2 + cycle, start=1e6 * (1 + cycle) + rank, **job)
            saved(shell, trace, f"job/r{rank}.{cycle ^ rank}.pt.trace.json.gz")
    saved(shell, training(start=1), "job/alone.json")
    (shell.dir / "job/config.json").write_text('{"schemaVersion": 1}')
    kernels = "SELECT run, rank, count(*) FROM kernels GROUP BY 1, 2"
    assert shell.sql(kernels, "job", ["--run", "r0.0"]) == [["r0.0", r, "12"] for r in "01"]
    assert shell.sql(kernels, "job", ["--run", "alone"]) == [["alone", "", "36"]]
    assert shell.sql(kernels, "job") == [["r0.1", r, "18"] for r in "01"]
    warnings = warnings_of(shell.json("report", "job"))
    assert "2 of 3" in warnings["ranks-missing"]
    assert "MPI" not in warnings["ranks-missing"]
    assert "file-skipped" not in warnings


def test_every_command_takes_a_trace_and_says_what_it_lacks(shell):
    path = saved(shell, training(loading=2000), "job/trace.json.gz")
    (shell.dir / "scratch").mkdir()
    lacks = warnings_of(shell.json("summary", path))["foreign-recording"].split("\n")[0]
    readers = ["report", "summary", "kernels", "coalescing", "gaps", "transfers", "mpi", "debug"]
    writers = [["merge", "-o", "m.db"], ["view", "-o", "v.html"], ["export", "-o", "e.json"]]
    for words in [*([name] for name in readers), *writers, ["diff", path]]:
        done = shell.read(*words, path, env={"TMPDIR": str(shell.dir / "scratch")})
        assert lacks in " ".join((done.stdout + done.stderr).split()), words
    assert shell.files("*", "job") == [path]
    assert shell.files("*", "scratch") == []
    report = shell.json("report", path)
    assert shell.json("report", "m.db")["findings"] == report["findings"]
    assert "not recorded" not in [row["phase"] for row in report["phases"] if row["phase_ns"]]
    said = shell.read("check", "--forbid", "device-leak", path, status=1).stdout
    assert "no allocation sizes" in " ".join(said.split())


def test_an_export_does_not_replace_a_trace(shell):
    before = saved(shell, training()).read_bytes()
    assert "would be lost" in shell.read("export", "-o", "trace.json", ".", status=2).stderr
    assert (shell.dir / "trace.json").read_bytes() == before
    for _ in range(2):  # our own export is not taken for a trace
        shell.read("export", "-o", "out.json", ".")
    assert "file-skipped" not in shell.json("summary", ".")["warning_ids"]


def test_names_stay_text(shell):
    name = "a</script>\x1b[31m'\"; --"
    trace = Trace()
    with trace.python(f"{name}.py(3): {name}"), trace.range(name), trace.operator(name):
        trace.kernel(name + "BYTE", 10)
    path = saved(shell, trace)
    path.write_bytes(path.read_bytes().replace(b"BYTE", b"\xff"))
    assert shell.sql(KERNELS, path) == [[f"{name}\ufffd", name, name, f"{name}.py", "3", "1"]]
    assert "\x1b" not in shell.read("summary", path).stdout


@needs_modules("torch")
def test_a_real_trace_without_a_gpu(shell):
    script = """if True:
        import torch
        with torch.profiler.profile(with_stack=True) as profiler:
            for _ in range(3):
                with torch.profiler.record_function("step"):
                    torch.ones(4).sum()
        profiler.export_chrome_trace("real.json")"""
    shell.execute(sys.executable, "-c", script, env={"CUDA_VISIBLE_DEVICES": ""})
    assert shell.rows("SELECT name FROM nvtx_ranges", "real.json") == ["step"] * 3
    said = warnings_of(shell.json("report", "real.json"))["foreign-recording"]
    assert "ProfilerActivity.CUDA" in said
