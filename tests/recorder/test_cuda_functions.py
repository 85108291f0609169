"""The CUDA probe's table of functions, against rules that are written out here. Needs no GPU."""

import re

import harness
from harness import needs
from recorder import building

RULES = {
    "ignored": r"^(__cuda|cu(Ctx|Func|Kernel|Pointer|Stream)Get|cuGetErr|cuGetProcAddress"
    r"|cuStreamIsCapturing|cudaCreateChannelDesc|cudaGetErr|cudaGetDevice_|cudaPointerGet"
    r"|cudaStreamGetCaptureInfo|cudaStreamIsCapturing|cuDevicePrimaryCtxGetState)",
    "query": r"^(cuCtx(Pop|Push|Set)Current|cuDeviceGet"
    r"|cuMemGetAddressRange|cuda(Device|Stream)Get|cudaGetDevice|cudaGetLastError"
    r"|cudaPeekAtLast)",
    "async": r"Async",
    "per-thread": r"_pt",
    "frees": r"^(cuMemFreeHost|cuMemHostUnregister|cuCtxDestroy|cuDevicePrimaryCtxRe|cuMemUnmap)",
}


def traits_of(shell, functions):
    """Each function is (is_driver, callback id, name)."""
    table = harness.SOURCE / "libtrace/probes/cuda/functions.c"
    program = building.build(shell, "cuda_traits.c", table)
    lines = "".join(f"{is_driver} {id} {name}\n" for is_driver, id, name in functions)
    done = shell.execute(program, input=lines)
    return [line.split() for line in done.stdout.splitlines()]


def callback_ids(shell, header):
    flags = harness.configured("CUPTI_CPPFLAGS")
    text = shell.execute("cc", "-E", *flags, "-x", "c", "-", input=f"#include <{header}>").stdout
    return re.findall(r"_TRACE_CBID_(\w+)\s*=\s*(\d+),", text)


def test_the_two_apis_and_unknown_ids_do_not_share_answers(shell):
    functions = [
        (1, 7, "cuMemcpyAsync_ptsz"),
        (0, 7, "cudaGetLastError"),
        (1, 8, "cuLaunchKernel"),
        (1, 2048 + 7, "cuMemFreeHost"),
    ]
    assert traits_of(shell, functions) == [["async", "per-thread"], ["query"], [], ["frees"]]


@needs("cupti")
def test_every_function_that_cupti_knows(shell):
    functions = [
        (is_driver, id, name)
        for is_driver, header in enumerate(("cupti_runtime_cbid.h", "cupti_driver_cbid.h"))
        for name, id in callback_ids(shell, header)
    ]
    assert len(functions) > 1000
    names = [name for _, _, name in functions]
    wanted = [[word for word, rule in RULES.items() if re.search(rule, name)] for name in names]
    assert list(zip(names, traits_of(shell, functions))) == list(zip(names, wanted))
