#include "tools/results/framework_fixes.h"

static const char *const fixes[FRAMEWORK_COUNT][FINDING_ID_END] = {
    [FRAMEWORK_PYTORCH][FINDING_UNCOALESCED_ACCESS] =
        "The operator walks a tensor across its strides, as after transpose or permute. Store the "
        "tensor in the order in which it is used, or call .contiguous() once before the loop.",
    [FRAMEWORK_PYTORCH][FINDING_KERNEL_FUSION] =
        "Let torch.compile fuse the element-wise operators of this function.",
    [FRAMEWORK_PYTORCH][FINDING_KERNEL_NO_TENSOR_CORES] =
        "If about three decimal digits of each factor are enough, call "
        "torch.set_float32_matmul_precision(\"high\"), or use torch.autocast. The results change, "
        "so check them.",
    [FRAMEWORK_PYTORCH][FINDING_IDLE_IO] =
        "Save less often. Or copy the state to the host, and let another thread write that copy, "
        "as torch.distributed.checkpoint.async_save does.",
    [FRAMEWORK_PYTORCH][FINDING_IDLE_DATA_LOADING] =
        "Give the DataLoader more num_workers, with persistent_workers=True and pin_memory=True. "
        "If all cores are busy already, prepare the data once beforehand, or transform it on the "
        "GPU.",
    [FRAMEWORK_PYTORCH][FINDING_IDLE_SYNC] =
        "The host waits whenever it needs a tensor's value, as in .item(), .cpu(), print or an if. "
        "Keep such values on the GPU with .detach(), and fetch many at once every few steps. "
        "Upload from pinned memory with non_blocking=True, and call torch.cuda.synchronize only "
        "for timing.",
    [FRAMEWORK_PYTORCH][FINDING_IDLE_LAUNCH_BOUND] =
        "Use larger batches, fuse the operators with torch.compile, or replay the step as a CUDA "
        "graph, with torch.cuda.graph or torch.compile(mode=\"reduce-overhead\").",
    [FRAMEWORK_PYTORCH][FINDING_IDLE_ALLOCATION] =
        "Let PyTorch keep its cache of memory, so call torch.cuda.empty_cache in no loop. If a "
        "tensor grows in each step, allocate its full size once and fill it. Pin a host buffer "
        "once, and reuse it.",
    [FRAMEWORK_PYTORCH][FINDING_TRANSFER_PAGEABLE] =
        "Keep the tensor on the GPU if the host need not see it. Else give the DataLoader "
        "pin_memory=True, or copy_ through one tensor that was made with pin_memory=True.",
    [FRAMEWORK_PYTORCH][FINDING_TRANSFER_SMALL] =
        "Join the pieces with torch.stack or torch.cat, and move them with one .to() or .cpu().",
    [FRAMEWORK_PYTORCH][FINDING_TRANSFER_NOT_OVERLAPPED] =
        "Move the next batch while this one is worked on, with .to(device, non_blocking=True) on a "
        "second torch.cuda.Stream. Call wait_stream and record_stream before the batch is used.",
    [FRAMEWORK_PYTORCH][FINDING_NCCL_NOT_OVERLAPPED] =
        "Pass async_op=True, and wait for the result only where it is needed. For gradients, use "
        "DistributedDataParallel, with a smaller bucket_cap_mb if the model fits into one bucket.",
    [FRAMEWORK_PYTORCH][FINDING_NCCL_SMALL] =
        "Join the tensors with torch.cat and make one call. For gradients, use "
        "DistributedDataParallel, which does that for you.",

    [FRAMEWORK_CUPY][FINDING_KERNEL_FUSION] =
        "Join the element-wise operations with cupy.fuse or an ElementwiseKernel.",
    [FRAMEWORK_CUPY][FINDING_KERNEL_NO_TENSOR_CORES] =
        "If about three decimal digits of each factor are enough, set CUPY_TF32=1. The results "
        "change, so check them.",
    [FRAMEWORK_CUPY][FINDING_IDLE_SYNC] =
        "The host waits whenever it needs an array's value, as in .get(), float(), print or an if. "
        "Keep such values in CuPy arrays and fetch them every few steps. Call synchronize only for "
        "timing.",
    [FRAMEWORK_CUPY][FINDING_IDLE_LAUNCH_BOUND] =
        "Work on whole arrays in place of a loop over their parts, join operations with cupy.fuse "
        "or an ElementwiseKernel, or replay the step as a CUDA graph, with Stream.begin_capture.",
    [FRAMEWORK_CUPY][FINDING_IDLE_ALLOCATION] =
        "Let CuPy's memory pool keep its blocks, so call free_all_blocks in no loop. Allocate "
        "arrays once, and pass them as out=.",
    [FRAMEWORK_CUPY][FINDING_TRANSFER_PAGEABLE] =
        "Keep the array on the GPU, and copy only the slice that the host needs. Else make the "
        "host array once with cupyx.empty_pinned, and copy with .get(out=...) and .set().",
    [FRAMEWORK_CUPY][FINDING_TRANSFER_SMALL] =
        "Join the pieces with cupy.stack or numpy.stack, and move them with one .get() or "
        "cupy.asarray.",

    [FRAMEWORK_JAX][FINDING_IDLE_HOST_WORK] =
        "Put the whole step into one jax.jit function, and keep the shapes of its arguments the "
        "same. Fetch results less often: each jax.device_get, print or float() holds the GPU up. "
        "Move NumPy arguments to the GPU once, with jax.device_put.",
    [FRAMEWORK_JAX][FINDING_IDLE_SYNC] =
        "The host waits whenever it needs an array's value, as in jax.device_get, print or "
        "float(). Fetch results every few steps, and call block_until_ready only for timing.",
    [FRAMEWORK_JAX][FINDING_IDLE_LAUNCH_BOUND] =
        "Put the whole step into one jax.jit function, and batch small calls with jax.vmap or run "
        "their loop with jax.lax.scan.",
    [FRAMEWORK_JAX][FINDING_TRANSFER_PAGEABLE] =
        "Move the data once with jax.device_put, and pass that array in place of a NumPy array. "
        "Fetch only the results that the host needs.",
    [FRAMEWORK_JAX][FINDING_TRANSFER_SMALL] =
        "Join the pieces with jax.numpy.stack or numpy.stack. Then move them all with one call of "
        "jax.device_get or jax.device_put.",

    [FRAMEWORK_NUMBA][FINDING_KERNEL_FP64] =
        "Numba takes a constant such as 0.5 as a float64, and computes the product of an integer "
        "and a float32 in float64. Write numba.float32(0.5), and convert the integers and scalar "
        "arguments in the same way. The results change in their last digits.",
    [FRAMEWORK_NUMBA][FINDING_KERNEL_SLOW_MATH] =
        "Compute it once outside the loop if its arguments stay the same, and multiply by the "
        "inverse in place of a division. Else give @cuda.jit fastmath=True, which is less precise.",
    [FRAMEWORK_NUMBA][FINDING_IDLE_SYNC] =
        "The host waits in each copy_to_host, and in each launch that gets a NumPy array. Pass "
        "arrays from cuda.to_device, and fetch results every few steps. Call cuda.synchronize only "
        "for timing.",
    [FRAMEWORK_NUMBA][FINDING_IDLE_LAUNCH_BOUND] =
        "Give each launch more work, or join the kernels of a step into one.",
    [FRAMEWORK_NUMBA][FINDING_IDLE_ALLOCATION] =
        "Numba allocates memory for each NumPy array that a launch gets. Make the arrays once "
        "before the loop, with cuda.to_device or cuda.device_array, and pass those.",
    [FRAMEWORK_NUMBA][FINDING_TRANSFER_PAGEABLE] =
        "Numba copies a NumPy argument to the GPU and back in each launch. Pass an array from "
        "cuda.to_device, and call copy_to_host only when the host needs the data. Make the host "
        "array for that with cuda.pinned_array.",
    [FRAMEWORK_NUMBA][FINDING_TRANSFER_REDUNDANT] =
        "Numba copies a NumPy argument to the GPU and back in each launch. Copy it once before the "
        "loop, with cuda.to_device, and pass that array.",

    [FRAMEWORK_TRITON][FINDING_UNCOALESCED_ACCESS] =
        "Let tl.arange run along the dimension whose stride is 1. If another access needs the "
        "other dimension, work on a block of two dimensions, such as 32 x 32.",
    [FRAMEWORK_TRITON][FINDING_BANK_CONFLICT] =
        "Triton chooses the layout in shared memory. Try other block sizes and num_warps, as with "
        "triton.autotune.",
    [FRAMEWORK_TRITON][FINDING_LOW_OCCUPANCY] =
        "Try smaller blocks, fewer num_stages or other num_warps, as with triton.autotune.",
    [FRAMEWORK_TRITON][FINDING_KERNEL_FP64] =
        "Convert the float64 values of this line with .to(tl.float32), if that is precise enough. "
        "The results change in their last digits.",
    [FRAMEWORK_TRITON][FINDING_KERNEL_SLOW_MATH] =
        "Compute it once outside the loop if its arguments stay the same, and multiply by the "
        "inverse in place of a division. Make an integer divisor a tl.constexpr.",
    [FRAMEWORK_TRITON][FINDING_KERNEL_LOCAL_MEMORY] =
        "The block does not fit into the registers. Make it smaller, or raise num_warps.",
    [FRAMEWORK_TRITON][FINDING_IDLE_LAUNCH_BOUND] =
        "Give each launch more work, or replay the step as a CUDA graph, with torch.cuda.graph.",
};

const char *framework_way_to_lines(enum framework framework)
{
    static const char *const ways[FRAMEWORK_COUNT] = {
        [FRAMEWORK_CUPY] = "give the kernel options=(\"-lineinfo\",)",
        [FRAMEWORK_NUMBA] = "give @cuda.jit lineinfo=True",
        [FRAMEWORK_TRITON] = "unset TRITON_DISABLE_LINE_INFO"};
    return ways[framework];
}

void framework_fix_apply(struct finding *finding)
{
    const char *fix = fixes[finding->site.framework][finding->id];
    if (fix && !finding->keeps_fix) {
        g_free(finding->fix);
        finding->fix = g_strdup(fix);
    }
}
