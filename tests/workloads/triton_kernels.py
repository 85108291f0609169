"""Slow kernels in Triton. The argument picks one, and a comment marks the line to blame."""

import sys

import torch
import triton
import triton.language as tl

SIDE = 8192
BLOCK = 1024
LAUNCHES = 20


@triton.jit
def copy_columns(source, target, side: tl.constexpr, block: tl.constexpr):
    rows = tl.program_id(1) * block + tl.arange(0, block)
    values = tl.load(source + rows * side + tl.program_id(0))  # slow: columns
    tl.store(target + tl.program_id(0) * side + rows, values)


@triton.jit
def ranked(values):
    return tl.sort(values)  # slow: library


@triton.jit
def sort_blocks(source, target, block: tl.constexpr):
    at = tl.program_id(0) * block + tl.arange(0, block)
    values = tl.load(source + at)
    tl.store(target + at, ranked(values))


def columns(source, target):
    copy_columns[SIDE, SIDE // BLOCK](source, target, SIDE, BLOCK)


def library(source, target):
    sort_blocks[(SIDE * SIDE // BLOCK,)](source, target, BLOCK)


@torch.compile  # slow: compiled
def every_eighth(source):
    return source.view(-1)[::8] * 2


def compiled(source, _):
    every_eighth(source)


def main(launch):
    source = torch.rand(SIDE, SIDE, device="cuda")
    target = torch.empty_like(source)
    for _ in range(LAUNCHES):
        launch(source, target)
    torch.cuda.synchronize()


if __name__ == "__main__":
    main(globals()[sys.argv[1]])
