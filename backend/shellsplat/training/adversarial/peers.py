"""The processes of a run. `torchrun` starts several; otherwise there is one."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import torch
from torch import Tensor, distributed

from shellsplat.render.devices import choose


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
    rank, count = int(os.environ.get("RANK", 0)), int(os.environ.get("WORLD_SIZE", 1))
    if device != "cpu" and torch.cuda.is_available():
        torch.cuda.set_device(int(os.environ.get("LOCAL_RANK", 0)))
    peers = Peers(rank, count, choose(device).name)
    if count > 1:
        distributed.init_process_group("nccl" if peers.device == "cuda" else "gloo")
    try:
        yield peers
    finally:
        if count > 1:
            distributed.destroy_process_group()
