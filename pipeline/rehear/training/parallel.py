"""Data parallelism. Every process draws the same batch and works on its own share of it.

Their gradients are summed, so the number of processes changes neither the batch nor the learning rate. In a
process that is alone, all of this does nothing.
"""

from collections.abc import Callable, Iterable
from datetime import timedelta
from typing import Any

import torch
import torch.distributed as dist
from torch import Tensor

# The first process may be waiting for another run. A dead one is noticed at once.
_PATIENCE = timedelta(days=7)


def join_processes(device: torch.device) -> None:
    """With those that torchrun's environment variables describe."""
    if device.type == "cuda":
        torch.cuda.set_device(device)
    dist.init_process_group("cpu:gloo,cuda:nccl" if device.type == "cuda" else "gloo", timeout=_PATIENCE)


def leave_processes() -> None:
    dist.barrier()  # or gloo's threads may still hold the last tensors when Python shuts down, and abort it
    dist.destroy_process_group()


def processes() -> int:
    return dist.get_world_size() if dist.is_initialized() else 1


def rank() -> int:
    return dist.get_rank() if dist.is_initialized() else 0


def from_first[Value](compute: Callable[[], Value]) -> Value:
    """Only the first process computes it, and all get it. For whatever could differ, such as a time."""
    box: list[Any] = [None if rank() else compute()]
    if processes() > 1:
        dist.broadcast_object_list(box, device=torch.device("cpu"))
    return box[0]


def own_share(size: int) -> tuple[slice, float]:
    """This process's part of a batch, and a factor on its loss. With none left, it does one for nothing."""
    return (slice(rank(), None, processes()), 1.0) if rank() < size else (slice(1), 0.0)


def sum_over_processes(loss: Tensor, parameters: Iterable[Tensor]) -> Tensor:
    """Sums the gradients in place, and returns the whole loss. Sparse ones must agree in their rows."""
    if processes() == 1:
        return loss.detach()
    gradients = [each.grad for each in parameters if each.grad is not None]
    parts = [loss.detach().float(), *(each._values() if each.is_sparse else each for each in gradients)]
    joined = torch.cat([part.flatten() for part in parts])  # one message is much cheaper than many
    dist.all_reduce(joined)
    for part, total in zip(parts, joined.split([part.numel() for part in parts]), strict=True):
        part.copy_(total.view(part.shape))
    return parts[0]
