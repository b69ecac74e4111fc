from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from shellsplat import Camera, Gaussians
from shellsplat.core.arrays import normalized
from shellsplat.core.colors import premultiplied
from shellsplat.rendering import reference
from shellsplat.rendering.devices import compute_device
from shellsplat.rendering.renderers import differentiable

DEVICES = sorted({"cpu", compute_device()})
_ORTHOGRAPHIC = {"orthographic": True, "focal": (22, 22)}


def _scene(seed, count=12):
    random = np.random.default_rng(seed)
    columns = (
        random.normal(0, 0.3, (count, 3)),
        normalized(random.normal(size=(count, 4))),
        random.uniform(0.03, 0.25, (count, 3)),
        random.uniform(0.2, 0.9, count),
        random.uniform(size=(count, 3)),
    )
    return Gaussians(*columns), Camera.look_at((1, -3, 0.5), (0, 0, 0), (45, 37)), random


def _drawn(gaussians, camera, antialiased, device):
    leaves = [
        torch.tensor(getattr(gaussians, name).T[None], dtype=torch.float32, device=device, requires_grad=True)
        for name in differentiable.Batch._fields
    ]
    batch = differentiable.Batch(*leaves)
    batch = batch._replace(quats=torch.nn.functional.normalize(batch.quats))
    return differentiable.draw(batch, [camera], antialiased)[0].permute(1, 2, 0), leaves


@pytest.mark.parametrize("device", DEVICES)
@given(
    seed=st.integers(0, 1000), antialiased=st.booleans(), orthographic=st.booleans(), far=st.sampled_from([3.2, 1e10])
)
def test_pictures_match_the_reference(device, seed, antialiased, orthographic, far):
    gaussians, camera, _ = _scene(seed, 60)
    camera = replace(camera, far=far, **(_ORTHOGRAPHIC if orthographic else {}))
    wanted = premultiplied(reference.rasterize(gaussians, camera, antialiased).rgba)
    assert np.abs(_drawn(gaussians, camera, antialiased, device)[0].detach().cpu().numpy() - wanted).max() < 0.006


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(("antialiased", "projection"), [(False, {}), (True, {}), (True, _ORTHOGRAPHIC)])
def test_gradients_match_finite_differences_of_the_reference(device, antialiased, projection):
    gaussians, camera, random = _scene(1)
    camera = replace(camera, **projection)
    rows, columns = np.mgrid[:37, :45, :4][:2]
    weights = np.sin(rows * random.uniform(0.1, 0.4, 4) + columns * random.uniform(0.1, 0.4, 4))
    picture, leaves = _drawn(gaussians, camera, antialiased, device)
    (picture * picture.new_tensor(weights)).sum().backward()

    def loss(name, column):
        changed = replace(gaussians, **{name: normalized(column) if name == "quats" else column})
        return (premultiplied(reference.rasterize(changed, camera, antialiased).rgba) * weights).sum()

    for name, leaf in zip(differentiable.Batch._fields, leaves):
        column = getattr(gaussians, name)
        step = 1e-8  # so small that no pixel crosses the least alpha
        nudges = step * np.eye(column.size).reshape(-1, *column.shape)
        wanted = np.array([loss(name, column + nudge) - loss(name, column - nudge) for nudge in nudges]) / (2 * step)
        error = np.linalg.norm(leaf.grad[0].t().cpu().numpy().ravel() - wanted) / np.linalg.norm(wanted)
        assert error < 0.005, name


def test_a_batch_refuses_mixed_cameras():
    gaussians, camera, _ = _scene(3)
    batch = differentiable.Batch(*(torch.cat([leaf, leaf]) for leaf in _drawn(gaussians, camera, True, "cpu")[1]))
    for other in (replace(camera, size=(8, 8)), replace(camera, orthographic=True)):
        with pytest.raises(ValueError, match="must share"):
            differentiable.draw(batch, [camera, other], True)


def test_gaussians_behind_the_camera_draw_nothing_and_get_no_gradient():
    gaussians, camera, _ = _scene(2)
    picture, leaves = _drawn(replace(gaussians, means=gaussians.means + np.array([2, -6, 1])), camera, True, "cpu")
    picture.sum().backward()
    assert not picture.any()
    assert not any(leaf.grad.any() for leaf in leaves)
