"""Baselines in plain torch, as a researcher would write them."""

import torch
from smplx.lbs import batch_rigid_transform, batch_rodrigues
from torch import Tensor

import shellsplat
from shellsplat.core import rotations
from shellsplat.gsm.network import CHANNELS, Config, ShellGenerator, activate, sample
from shellsplat.rendering.renderers.torch_skinning import upload

_PAPER_GAUSSIANS = 100_000


class PlainAvatar:
    """Skinned directly, with `smplx`'s kinematics and torch gathers."""

    def __init__(self, avatar: shellsplat.Avatar, device: str) -> None:
        rest = avatar.posed()
        binding = avatar.dressed.binding
        skin_weights = avatar.body.proxy.skin_weights_at(binding.triangles, binding.barys)
        self._parents = avatar.skeleton.parents
        self._rest_joints = upload(avatar.skeleton.joints, device)
        self._joints = upload(skin_weights.joints, device)
        self._weights = upload(skin_weights.weights, device)
        self._means = upload(rest.means, device)
        self._spans = upload(rotations.to_matrices(rest.quats) * rest.scales[:, None], device)
        self._opacities = upload(rest.opacities, device)
        self._colors = upload(rest.colors, device)

    def posed(self, rotvecs: Tensor, places: Tensor) -> list[Tensor]:
        """For a batch of poses [B, J, 3] and positions [B, 3]: means, covariances, opacities and colours."""
        batch = len(rotvecs)
        local = batch_rodrigues(rotvecs.view(-1, 3)).view(batch, -1, 3, 3)
        matrices = batch_rigid_transform(local, self._rest_joints.expand(batch, -1, -1), self._parents)[1]
        blended = (matrices[:, self._joints] * self._weights[..., None, None]).sum(dim=2)
        means = (blended[..., :3, :3] @ self._means[..., None])[..., 0] + blended[..., :3, 3] + places[:, None]
        spans = blended[..., :3, :3] @ self._spans
        covariances = (spans @ spans.mT).flatten(0, 1)
        return [means.flatten(0, 1), covariances, self._opacities.repeat(batch), self._colors.repeat(batch, 1)]


class PlainNetwork:
    """The paper's network with random weights, and random anchors that read its maps."""

    def __init__(self, device: str) -> None:
        self.network = ShellGenerator(Config()).requires_grad_(False).to(device)
        self.shells = torch.arange(_PAPER_GAUSSIANS, device=device) * self.network.config.shells // _PAPER_GAUSSIANS
        self.uvs = torch.rand(_PAPER_GAUSSIANS, 2, device=device)

    def styles(self) -> Tensor:
        """Of a random latent."""
        return self.network.styles(self.uvs.new_empty(1, self.network.config.z_size).normal_())

    def attributes(self, values: Tensor) -> list[Tensor]:
        return [activate(head, values[:, CHANNELS[head]], self.network.config) for head in self.network.heads]

    def dense(self) -> list[Tensor]:
        """The attributes of a random person, from whole maps."""
        return self.attributes(sample(self.network(self.styles())[0], self.shells, self.uvs))
