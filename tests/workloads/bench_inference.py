"""Inference that is bound by its launches. Prints the median milliseconds for a step."""

import statistics
import time

import torch

STEPS, ROUNDS = 100, 7


def round_ms(model, batch):
    start = time.monotonic()
    for _ in range(STEPS):
        model(batch)
    torch.cuda.synchronize()
    return (time.monotonic() - start) * 1e3 / STEPS


layers = (
    layer
    for _ in range(16)
    for layer in (torch.nn.Linear(256, 256), torch.nn.GELU(), torch.nn.LayerNorm(256))
)
network = torch.nn.Sequential(*layers).cuda().half().requires_grad_(False)
tokens = torch.ones(16, 256, device="cuda", dtype=torch.half)
print("result", statistics.median(round_ms(network, tokens) for _ in range(ROUNDS)))
