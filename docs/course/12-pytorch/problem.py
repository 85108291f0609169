"""Trains a network to copy its input. The exercise is the loop, which logs the gradients' norms."""

import math
import sys
from collections.abc import Callable

import torch

STEPS, LAYERS, WIDTH, BATCH = 30, 8, 2048, 16384
Model, Optimizer = torch.nn.Module, torch.optim.Optimizer
Log = list[list[float]]


def loss_of(model: Model, batch: torch.Tensor) -> torch.Tensor:
    return torch.nn.functional.mse_loss(model(batch), batch)


def main(train: Callable[[Model, Optimizer, torch.Tensor], Log]) -> None:
    torch.manual_seed(0)
    place = {"device": "cuda", "dtype": torch.bfloat16}
    model = torch.nn.Sequential(*(torch.nn.Linear(WIDTH, WIDTH, **place) for _ in range(LAYERS)))
    batch = torch.rand(BATCH, WIDTH, **place)

    log = train(model, torch.optim.SGD(model.parameters(), lr=1), batch)

    last = torch.stack([weights.grad.norm() for weights in model.parameters()]).tolist()
    complete = len(log) == STEPS and all(math.isfinite(sum(norms)) for norms in log)
    if not (complete and log[-1] == last and log[0] != last):
        sys.exit("The answer is WRONG: the log lacks the norms of some steps.")
    print("The answer is right.")
