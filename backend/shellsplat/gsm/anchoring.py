"""Where a GSM model's Gaussians sit, and where they read its maps."""

from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np
import torch
from torch import Tensor

from shellsplat.core.arrays import Array
from shellsplat.gsm.network import sample

# The paper's choice, then the three that it compares with: one shell with learned offsets, the tetrahedra between
# shells, and a box around the body whose three maps are axis-aligned planes.
Anchoring = Literal["triangles", "offsets", "tets", "box"]
ANCHORINGS: tuple[Anchoring, ...] = get_args(Anchoring)
VOLUME_ANCHORINGS = ("tets", "box")
BOX_PLANES = ((0, 1), (0, 2), (1, 2))  # the coordinates that each of a box's maps spans


@dataclass(frozen=True, eq=False)
class ShellAnchors:
    """Equally many on each shell. They come in the order of the network's maps, which has the outermost first."""

    anchoring: Anchoring
    triangles: Array  # [N] int32
    barys: Array  # [N, 2]
    offsets: Array  # [N, 3] metres from the mesh, in the axes of the T-pose
    uvs: Array  # [N, 2]
    # [N] for volume anchorings. In tets, the share of the way to the next shell; in a box, the third coordinate.
    depths: Array | None = None

    def __len__(self) -> int:
        return len(self.triangles)

    def map_indices(self, shell_count: int) -> Array:
        """[N] which map each anchor reads."""
        return np.arange(len(self)) // (len(self) // shell_count)

    def read(self, maps: Tensor) -> Tensor:
        """From maps [B, S, R, R, D] to their values at the anchors, [B, D, N]."""
        side_by_side = maps.permute(1, 2, 3, 0, 4).flatten(3)
        return self._sampled(side_by_side).T.unflatten(0, (len(maps), -1))

    def _sampled(self, maps: Tensor) -> Tensor:
        """From maps [S, R, R, D] to [N, D]."""
        indices = torch.from_numpy(self.map_indices(len(maps))).to(maps.device)
        uvs = maps.new_tensor(self.uvs)
        if self.depths is None:
            return sample(maps, indices, uvs)
        depths = maps.new_tensor(self.depths[:, None])
        if self.anchoring == "tets":
            inner = (indices + 1).clamp(max=len(maps) - 1)
            return sample(maps, indices, uvs).lerp(sample(maps, inner, uvs), depths)
        points = torch.cat([uvs, depths], dim=1)
        planes = [sample(maps, torch.full_like(indices, k), points[:, axes]) for k, axes in enumerate(BOX_PLANES)]
        return torch.stack(planes).mean(dim=0)
