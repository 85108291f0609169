"""Fixes in a framework's words. Recordings of CUDA programs are altered to look like scripts."""

import pytest

from altered import altered_merge, change
from made_up import DEVICE, DOWNLOAD, STREAM, US, Trace

# The blamed frames become Python's, and all other frames come from the package.
AS_SCRIPT = """
    INSERT INTO string (id, text) VALUES (999999, '/env/lib/python3.12/site-packages/{}/_core.so');
    UPDATE frame SET module = 999999 WHERE NOT is_user;
    UPDATE frame SET kind = {} WHERE is_user;"""
# A made-up stack has one frame. This adds a second one inside it.
ADD_CALLEES = """
    INSERT INTO frame (id, kind, is_user) VALUES (999999, 0, 0);
    INSERT INTO callsite (id, parent, frame) SELECT id + 1000000, id, 999999 FROM callsite;
    UPDATE stack SET callsite = callsite + 1000000, blamed_depth = 1;"""

WITHOUT_DEVICE_LINES = """
    UPDATE frame SET file = NULL, line = NULL
        WHERE id IN (SELECT blamed_frame FROM stack WHERE id IN (SELECT stack FROM access));"""
AS_LIBRARY = "UPDATE stack SET library = 'libtorch_cuda';" + WITHOUT_DEVICE_LINES


def first_finding(shell, name, package, is_python=True):
    trace = altered_merge(shell, name, AS_SCRIPT.format(package, int(is_python)))
    return shell.json("report", "--run", "1", trace)["findings"][0]


@pytest.mark.parametrize(
    ("name", "finding_id", "package", "word"),
    [
        ("pair-syncs", "idle-sync", "torch", ".item()"),
        ("pair-syncs", "idle-sync", "cupy", ".get()"),
        ("pair-syncs", "idle-sync", "jaxlib", "jax.device_get"),
        ("pair-launches", "idle-launch-bound", "torch", "torch.compile"),
        ("pair-allocations", "idle-allocation", "torch", "empty_cache"),
        ("pair-pageable", "transfer-pageable", "torch", "pin_memory"),
        ("pair-pageable", "transfer-pageable", "cupy", "empty_pinned"),
    ],
)
def test_a_script_gets_its_framework_s_words(shell, name, finding_id, package, word):
    finding = first_finding(shell, name, package)
    assert finding["id"] == finding_id
    assert word in finding["fix"]


@pytest.mark.parametrize(("package", "is_python"), [("torch", False), ("torchlike", True)])
def test_other_code_keeps_the_words_of_cuda(shell, package, is_python):
    assert "cudaMallocHost" in first_finding(shell, "pair-pageable", package, is_python)["fix"]


@pytest.mark.parametrize("is_pytorch_s", [True, False])
def test_only_a_kernel_of_pytorch_s_own_is_mended_by_a_contiguous_tensor(shell, is_pytorch_s):
    script = AS_SCRIPT.format("torch", 1) + (AS_LIBRARY if is_pytorch_s else "")
    findings = shell.json("report", "--all", altered_merge(shell, "fdtd-cuda-naive", script))[
        "findings"
    ]
    fixes = [finding["fix"] for finding in findings if finding["id"] == "uncoalesced-access"]
    assert {".contiguous()" in fix for fix in fixes} == {is_pytorch_s}


def uncoalesced_access(shell, script):
    report = shell.json("report", "--all", altered_merge(shell, "fdtd-cuda-naive", script))
    return next(each for each in report["findings"] if each["id"] == "uncoalesced-access")


@pytest.mark.parametrize(
    ("package", "way"),
    [
        ("cupy", 'options=("-lineinfo",)'),
        ("numba_cuda/numba/cuda", "lineinfo=True"),
        ("triton", "TRITON_DISABLE_LINE_INFO"),
        ("other", "nvcc -lineinfo"),
    ],
)
def test_a_kernel_without_lines_gets_its_compiler_s_way_to_them(shell, package, way):
    script = AS_SCRIPT.format(package, 1) + WITHOUT_DEVICE_LINES
    assert way in uncoalesced_access(shell, script)["message"]


def test_a_kernel_in_triton_gets_a_fix_without_threads(shell):
    assert "tl.arange" in uncoalesced_access(shell, AS_SCRIPT.format("triton", 1))["fix"]


@pytest.mark.parametrize(("library", "is_the_user_s"), [("'libtorch'", False), ("NULL", True)])
def test_a_generated_kernel_is_a_library_s(shell, library, is_the_user_s):
    """For a kernel of torch.compile, only the stacks of its instructions may say so."""
    script = f"""UPDATE stack SET library = {library}, blamed_depth = NULL, blamed_frame = NULL
        WHERE id IN (SELECT stack FROM access UNION SELECT stack FROM code_line);"""
    trace = altered_merge(shell, "sampled/kernels", script)
    findings = shell.json("kernels", "--all", "--run", "slow", trace)["findings"]
    assert ("kernel-fp64" in [finding["id"] for finding in findings]) == is_the_user_s


@pytest.mark.parametrize(("gpus", "word"), [(1, ".item()"), (2, "cudaStreamWaitEvent")])
def test_only_a_wait_that_orders_no_gpus_is_to_be_dropped(shell, gpus, word):
    trace = Trace(shell)
    process = trace.process(gpus=gpus)
    for gpu in range(gpus):
        process.add("stream", stream=7 + gpu, handle=1, non_blocking=0)
    for _ in range(200):
        for gpu in range(gpus):
            process.kernel(1 + 2 * gpu, gpu, 7 + gpu, 150)
            process.sync("cudaDeviceSynchronize", 2 + 2 * gpu, DEVICE, process.free[7 + gpu])
    change(trace.close(), ADD_CALLEES + AS_SCRIPT.format("torch", 1))
    findings = shell.json("report", "--all", trace.path)["findings"]
    fixes = [finding["fix"] for finding in findings if finding["id"] == "idle-sync"]
    assert fixes
    assert all(word in fix for fix in fixes)


def test_values_that_are_fetched_in_a_row_have_one_fix(shell):
    """Without the first wait, all later host work of the step hides behind the long kernel."""
    trace = Trace(shell)
    process = trace.process()
    for _ in range(50):
        process.kernel(1, 0, 7, 3000)
        for line, host_us in [(2, 200)] + [(3, 5)] * 10:
            process.kernel(line, 0, 7, 2)
            process.copy("cudaMemcpyAsync", line, 0, 7, 2, 4, DOWNLOAD)
            process.sync("cudaStreamSynchronize", line, STREAM, process.free[7], stream=7)
            process.now += host_us
    change(trace.close(), ADD_CALLEES + AS_SCRIPT.format("torch", 1))
    finding = shell.json("report", trace.path)["findings"][0]
    assert (finding["id"], finding["line"]) == ("idle-sync", 3)
    assert "The same fix covers made.cu:2" in finding["message"]
    assert finding["step_saving_ns"] > 300_000


@pytest.mark.parametrize(("library", "ids"), [("'libtorch'", []), ("NULL", ["idle-host-work"])])
def test_a_library_that_unpacks_a_kernel_does_no_work_of_the_user_s(shell, library, ids):
    trace = Trace(shell)
    process = trace.process()
    for step in range(400):
        if step in (150, 250, 350):
            process.now += 3000
            process.call("cuLibraryLoadData", 1, 50)
        process.kernel(1, 0, 7, 150)
        process.now += 146
    change(trace.close(), f"UPDATE stack SET library = {library}")
    assert [finding["id"] for finding in shell.json("report", trace.path)["findings"]] == ids


def test_what_a_line_does_only_in_the_first_step_is_not_its_cause(shell):
    """As when Triton compiles a kernel at its first launch."""
    trace = Trace(shell)
    process = trace.process()
    for step in range(100):
        process.kernel(1, 0, 7, 100)
        process.now += 500 if step else 400_000
        if not step:
            wait = {"time_ns": (process.now - 1) * US, "wait_ns": 390_000 * US, "kind": 0}
            process.add("host_wait", thread=1, stack=process.stack(2), **wait)
        process.kernel(2, 0, 7, 100)
    findings = shell.json("report", trace.close())["findings"]
    assert [finding["id"] for finding in findings] == ["idle-host-work"]


@pytest.mark.parametrize(
    ("package", "finding_id"), [("triton", "idle-launch-bound"), ("other", "idle-host-work")]
)
def test_the_launcher_of_triton_is_no_host_work(shell, package, finding_id):
    trace = Trace(shell)
    process = trace.process()
    for _ in range(100):
        process.kernel(1, 0, 7, 10)
        process.now += 60
    change(trace.close(), ADD_CALLEES + AS_SCRIPT.format(package, 1))
    assert shell.json("report", trace.path)["findings"][0]["id"] == finding_id
