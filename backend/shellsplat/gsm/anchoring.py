"""Where a whole-person model's Gaussians sit, and where they read its maps."""

from dataclasses import dataclass

import torch
from torch import Tensor

from shellsplat.core.arrays import Array, Table
from shellsplat.gsm.network import sample

# The paper's choice, then the three that it compares with: one shell with learned offsets, the tetrahedra between
# shells, and a box around the body whose three maps are axis-aligned planes.
ANCHORINGS = ("triangles", "offsets", "tets", "box")


@dataclass(frozen=True, eq=False)
class ShellAnchors(Table):
    """Shell by shell, the outermost first, with equally many on each."""

    triangles: Array  # [N] int32
    barys: Array  # [N, 2]
    uvs: Array  # [N, 2]
    offsets: Array  # [N, 3] metres from the shell, in the body's own axes
    depths: Array  # [N] in tets, the share of the way to the next shell; in a box, the coordinate after u and v

    def shells(self, count: int) -> Tensor:
        return torch.arange(len(self)) // (len(self) // count)

    def read(self, maps: Tensor, anchoring: str) -> Tensor:
        """From maps [B, S, R, R, D] to their values at the anchors, [B, D, N]."""
        stacked, count = maps.permute(1, 2, 3, 0, 4).flatten(3), maps.shape[1]
        shells = self.shells(count).to(maps.device)
        uvs, depths = maps.new_tensor(self.uvs), maps.new_tensor(self.depths[:, None])
        if anchoring == "box":
            planes = uvs, torch.cat([uvs[:, :1], depths], dim=1), torch.cat([uvs[:, 1:], depths], dim=1)
            values = torch.stack([sample(stacked, 0 * shells + k, own) for k, own in enumerate(planes)]).mean(dim=0)
        elif anchoring == "tets":
            values = sample(stacked, shells, uvs).lerp(sample(stacked, (shells + 1).clamp(max=count - 1), uvs), depths)
        else:
            values = sample(stacked, shells, uvs)
        return values.T.unflatten(0, (len(maps), -1))
