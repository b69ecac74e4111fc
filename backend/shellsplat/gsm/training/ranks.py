"""The processes of a run. `torchrun` starts several; otherwise there is one."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypeVar

import torch
from torch import Tensor, distributed

from shellsplat.rendering.devices import compute_device

Value = TypeVar("Value")


@dataclass(frozen=True)
class Ranks:
    rank: int  # of this process
    count: int
    device: str  # torch's

    def average(self, tensors: Sequence[Tensor]) -> None:
        """In place, over all processes."""
        if self.count > 1:
            flat = torch.cat([tensor.flatten() for tensor in tensors]).to(self.device)
            distributed.all_reduce(flat)
            for tensor, summed in zip(tensors, flat.split([tensor.numel() for tensor in tensors])):
                tensor.copy_(summed.view(tensor.shape) / self.count)

    def broadcast(self, value: Value) -> Value:
        """The first process's value. Only that one needs the output folder, so machines need share no disk."""
        held = [value]
        if self.count > 1:
            distributed.broadcast_object_list(held)
        return held[0]


@contextmanager
def process_group(device: str) -> Iterator[Ranks]:
    if "WORLD_SIZE" not in os.environ:
        yield Ranks(0, 1, compute_device(device))
        return
    local_rank = int(os.environ["LOCAL_RANK"])
    on_gpus = device != "cpu" and torch.cuda.is_available()
    if on_gpus:
        torch.cuda.set_device(local_rank)
    distributed.init_process_group("cpu:gloo,cuda:nccl" if on_gpus else "gloo")
    try:
        if local_rank == 0:  # one for each machine, as gsplat's first compilation is not safe beside another
            compute_device(device)
        distributed.all_reduce(torch.zeros(1))
        yield Ranks(distributed.get_rank(), distributed.get_world_size(), compute_device(device))
    finally:
        distributed.destroy_process_group()
