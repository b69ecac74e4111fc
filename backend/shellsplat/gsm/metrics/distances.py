"""FID and KID, by torchmetrics."""

import warnings
from typing import Any

import torch
from torch import Tensor, nn

from shellsplat.core.errors import ShellsplatError, needing

_SUBSET = 1000  # pictures in each of KID's subsets
_IMAGENET_MEAN = (0.485, 0.456, 0.406)
_IMAGENET_STD = (0.229, 0.224, 0.225)


class _Pooled(nn.Module):
    """The pooled output of a Hugging Face image model, for pictures at their own size."""

    def __init__(self, name: str) -> None:
        super().__init__()
        with needing("metrics"):
            from transformers import AutoModel
        self.model = AutoModel.from_pretrained(name, use_safetensors=True, trust_remote_code=False)

    def forward(self, pictures: Tensor) -> Tensor:
        mean = torch.tensor(_IMAGENET_MEAN, device=pictures.device)[:, None, None]
        std = torch.tensor(_IMAGENET_STD, device=pictures.device)[:, None, None]
        return self.model(pixel_values=(pictures / 255 - mean) / std).pooler_output.flatten(1)


def feature_network(name: str) -> nn.Module:
    """From 8-bit pictures [B, 3, H, W] to their features. `inception` is the standard network, from torch-fidelity."""
    try:
        if name != "inception":
            return _Pooled(name).eval()
        with needing("inception"):
            import torch_fidelity  # noqa: F401
            from torchmetrics.image.fid import NoTrainInceptionV3

            return NoTrainInceptionV3("inception-v3-compat", ["2048"], antialias=False)  # as the standard FID resizes
    except ShellsplatError:
        raise
    except (OSError, ValueError, RuntimeError) as error:
        raise ShellsplatError(f"cannot load the feature network {name}: {str(error).splitlines()[0]}") from error


def distances(real: Tensor, fake: Tensor) -> dict[str, float]:
    """Between two sets of features."""
    with needing("metrics"):
        from torchmetrics.image.fid import FrechetInceptionDistance
        from torchmetrics.image.kid import KernelInceptionDistance
    identity: Any = nn.Identity()  # the features are already extracted
    identity.num_features = real.shape[1]
    fid = FrechetInceptionDistance(identity)
    with warnings.catch_warnings(action="ignore"):  # that it keeps all the features
        kid = KernelInceptionDistance(identity, subset_size=min(_SUBSET, len(real), len(fake)))
    for metric in (fid, kid):
        metric.update(real, real=True)
        metric.update(fake, real=False)
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        return {"fid": round(fid.compute().item(), 3), "kid": round(kid.compute()[0].item(), 5)}
