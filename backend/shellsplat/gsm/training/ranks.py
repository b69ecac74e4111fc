"""The processes of a run. `torchrun` starts several; otherwise there is one."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import torch
from torch import Tensor, distributed

from shellsplat.rendering.devices import choose


@dataclass(frozen=True)
class Peers:
    rank: int
    count: int
    device: str

    def average(self, tensors: Sequence[Tensor]) -> None:
        """In place, over all processes."""
        if self.count > 1:
            flat = torch.cat([tensor.flatten() for tensor in tensors]).to(self.device)
            distributed.all_reduce(flat)
            for tensor, summed in zip(tensors, flat.split([tensor.numel() for tensor in tensors])):
                tensor.copy_(summed.view(tensor.shape) / self.count)

    def from_first(self, value: object) -> object:
        """The first process's value. Only that one needs the output folder, so machines need share no disk."""
        held = [value]
        if self.count > 1:
            distributed.broadcast_object_list(held)
        return held[0]


@contextmanager
def joined(device: str) -> Iterator[Peers]:
    if "WORLD_SIZE" not in os.environ:
        yield Peers(0, 1, choose(device).name)
        return
    local, on_gpus = int(os.environ["LOCAL_RANK"]), device != "cpu" and torch.cuda.is_available()
    if on_gpus:
        torch.cuda.set_device(local)
    distributed.init_process_group("cpu:gloo,cuda:nccl" if on_gpus else "gloo")
    try:
        if local == 0:  # one for each machine, as gsplat's first compilation is not safe beside another
            choose(device)
        distributed.all_reduce(torch.zeros(1))
        yield Peers(distributed.get_rank(), distributed.get_world_size(), choose(device).name)
    finally:
        distributed.destroy_process_group()
