"""GPU work from Python. The argument picks the library."""

import ctypes
import sys


def expect(rows, query):
    print(f"expect: {rows} <- {query}")


def torch_steps():
    import torch

    data = torch.zeros(1000, device="cuda")
    for _ in range(25):
        with torch.cuda.nvtx.range("step"):
            data.add_(1)
    assert data[0].item() == 25


def pytorch():
    torch_steps()
    expect(25, "SELECT count(end_ns) FROM kernels WHERE name LIKE '%add%'")
    expect(25, "SELECT count(end_ns) FROM nvtx_ranges WHERE name = 'step'")
    query = "SELECT DISTINCT function, label FROM kernels WHERE name LIKE '%add%'"
    expect("torch_steps|aten::add_", query)
    expect("DtoH|4", "SELECT direction, bytes FROM transfers")


def pytorch_profiler():
    import torch

    torch.zeros(1, device="cuda")
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]):
        torch_steps()
    expect(25, "SELECT count(end_ns) FROM kernels WHERE name LIKE '%add%'")
    expect(1, "SELECT count(*) FROM notes WHERE text LIKE '%first subscriber wins%'")


def cupy():
    import cupy

    twice = cupy.ElementwiseKernel("float64 x", "float64 y", "y = 2 * x", "twice")
    data = cupy.ones(1000)
    for _ in range(10):
        data = twice(data)
    assert data.get()[0] == 1024
    expect(10, "SELECT count(end_ns) FROM kernels WHERE name = 'twice'")
    expect("cupy", "SELECT DISTINCT function FROM kernels WHERE name = 'twice'")
    expect("DtoH|8000", "SELECT direction, bytes FROM transfers")


def cupy_strided():
    import cupy

    source = """extern "C" __global__ void every_eighth(float *a)
                { a[8 * (blockIdx.x * blockDim.x + threadIdx.x)] += 1; }"""
    data = cupy.zeros(1 << 26, dtype=cupy.float32)
    for _ in range(5):
        cupy.RawKernel(source, "every_eighth")((1 << 15,), (256,), (data,))
    assert data[:2].get().tolist() == [5, 0]


def pytorch_strided():
    import torch

    data = torch.ones(4096, 4096, device="cuda")
    copy = torch.empty_like(data)
    copy.copy_(data.T)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        copy.copy_(data.T)
        data.add_(copy)
    for _ in range(10):
        graph.replay()
    assert data[5, 7].item() == 1024


def pytorch_item():
    import torch

    data = torch.ones(1 << 20, device="cuda")
    for _ in range(2000):
        data.mul_(1).sum().item()  # slow: item


def pytorch_cache():
    import torch

    for _ in range(100):
        torch.ones(1 << 26, device="cuda").sum()
        torch.cuda.empty_cache()  # slow: cache


def pytorch_product():
    import torch

    data = torch.ones(4096, 4096, device="cuda")
    for _ in range(100):
        torch.mm(data, data)  # slow: product
        torch.mm(data[:512], data)
    torch.cuda.synchronize()


def jax_fetch():
    import jax

    step = jax.jit(lambda x: jax.numpy.tanh(x @ x))
    data = jax.numpy.ones((1024, 1024))
    for _ in range(200):
        data = step(data)
        jax.device_get(data)  # slow: fetch
    expect(1, "SELECT count(*) > 0 FROM host_functions")


def runtime():
    """Uses the CUDA runtime at the given path, and prints the CUPTI that is loaded afterwards."""
    cuda, device = ctypes.CDLL(sys.argv[2]), ctypes.c_void_p()
    assert cuda.cudaMalloc(ctypes.byref(device), 64) == 0
    assert cuda.cudaMemcpy(device, bytes(64), 64, 1) == 0
    assert cuda.cudaDeviceSynchronize() == 0
    query = "SELECT direction, bytes, name FROM transfers JOIN cuda_calls USING (call_id)"
    expect("HtoD|64|cudaMemcpy", query)
    with open("/proc/self/maps") as maps:
        print("loaded:", *{line.split("/")[-1].strip() for line in maps if "libcupti" in line})


globals()[sys.argv[1]]()
expect(1, "SELECT min(complete) FROM processes")
