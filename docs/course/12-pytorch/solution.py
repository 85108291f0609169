import torch
from problem import STEPS, Log, Model, Optimizer, loss_of, main


def train(model: Model, optimizer: Optimizer, batch: torch.Tensor) -> Log:
    log = []
    for _ in range(STEPS):
        optimizer.zero_grad()
        loss_of(model, batch).backward()
        log.append(torch.stack([weights.grad.norm() for weights in model.parameters()]))
        optimizer.step()
    return torch.stack(log).tolist()


main(train)
