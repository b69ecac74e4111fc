"""Networks with stored weights."""

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import numpy as np
import torch
from torch import nn
from torch.overrides import TorchFunctionMode

from shellsplat.core.arrays import Array
from shellsplat.core.files import Entries

Network = TypeVar("Network", bound=nn.Module)


class Unfilled(TorchFunctionMode):
    """Networks made in this mode skip their random start, so they touch no memory until their weights are known to fit.

    The meta device would do the same, but takes seconds to import.
    """

    def __torch_function__(self, function: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
        if function is torch.randn:
            return torch.empty(*args)
        return args[0] if function is torch.Tensor.div_ else function(*args, **kwargs or {})


def with_weights(make: Callable[[], Network], weights: Mapping[str, Array]) -> Network:
    with Unfilled():
        network = make()
    stored = Entries(weights)
    state = {
        name: torch.from_numpy(np.asarray_chkfinite(stored[name], "f").reshape(tensor.shape))
        for name, tensor in network.state_dict().items()
    }
    network.load_state_dict(state, assign=True)
    return network.requires_grad_(False)
