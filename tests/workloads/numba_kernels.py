"""Slow kernels in Numba. The argument picks one, and a comment marks the line to blame."""

import math
import sys

import numpy
from numba import cuda

SIDE = 4096
THREADS = 256
LAUNCHES = 20
GRID = (SIDE // THREADS, SIDE)


@cuda.jit(lineinfo=True)
def copy_columns(source, target):
    x, y = cuda.grid(2)
    value = source[x, y]  # slow: columns
    target[y, x] = value


@cuda.jit(device=True, lineinfo=True)
def damped(value):
    return math.sin(value * 0.99)  # slow: doubles


@cuda.jit(lineinfo=True)
def iterate(source, target):
    x, y = cuda.grid(2)
    target[y, x] = source[y, x]
    for _ in range(20):
        target[y, x] = damped(target[y, x])


@cuda.jit
def copy_without_lines(source, target):
    x, y = cuda.grid(2)
    target[y, x] = source[x, y]


@cuda.jit
def add_one(data):
    x, y = cuda.grid(2)
    data[y, x] += 1


def columns(source, target, _):
    copy_columns[GRID, THREADS](source, target)


def doubles(source, target, _):
    iterate[GRID, THREADS](source, target)


def no_lines(source, target, _):
    copy_without_lines[GRID, THREADS](source, target)  # slow: no_lines


def host_array(_, __, host):
    add_one[GRID, THREADS](host)  # slow: host_array


def main(launch):
    host = numpy.ones((SIDE, SIDE), dtype=numpy.float32)
    source = cuda.to_device(host)
    target = cuda.device_array_like(source)
    for _ in range(LAUNCHES):
        launch(source, target, host)
    cuda.synchronize()


if __name__ == "__main__":
    main(globals()[sys.argv[1]])
