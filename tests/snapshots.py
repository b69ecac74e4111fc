"""Writes snapshots in the layout of the GSM authors' code, and says what they mean, in plain double precision."""

import pickle
from dataclasses import dataclass

import numpy as np
import torch
from scipy.signal import convolve2d
from scipy.spatial import ConvexHull

from shellsplat.body.standard import STANDARD

_HEADS = {"color": 3, "opacity": 1, "scaling": 3, "rotation": 4}
_FILTER = np.outer([1, 3, 3, 1], [1, 3, 3, 1]) / 16


def _reconstruct_persistent_obj(_):
    raise AssertionError("a snapshot was run")


class Module:
    """Its tensors are parameters, its modules children, and the rest plain attributes."""

    def __init__(self, kind="Layer", **own):
        self.kind = kind
        vars(self).update(own)

    def __reduce__(self):
        state = {"_parameters": {}, "_modules": {}}
        for name, value in vars(self).items():
            if isinstance(value, np.ndarray):
                state["_parameters"][name] = torch.tensor(value.astype("f") if value.dtype.kind == "f" else value)
            else:
                (state["_modules"] if isinstance(value, Module) else state)[name] = value
        return _reconstruct_persistent_obj, ({"class_name": self.kind, "module_src": "1 / 0", "state": state},)


@dataclass
class Options:
    shells: int = 3
    resolution: int = 8
    widths: tuple[int, int] = (64, 8)
    depth: int = 2
    clamp: float | None = None
    scale_act: str = "exp"
    old_init: bool = False
    rotate: bool = False
    per_shell: int = 50


def snapshot(options, seed=0):
    random, count, size = np.random.default_rng(seed), options.shells, 12

    def dense(inputs, outputs, pace=1.0, gain=None):
        weight, gains = random.normal(size=(outputs, inputs)) / pace, np.array([gain or pace / inputs**0.5, pace])
        return Module(weight=weight, bias=random.normal(size=outputs), weight_gain=gains[0], bias_gain=gains[1])

    def conv(inputs, outputs, side, kernel=3):
        weights = {"weight": random.normal(size=(outputs, inputs, kernel, kernel)), "bias": random.normal(size=outputs)}
        noise = {"noise_const": random.normal(size=(side, side)), "noise_strength": np.array(0.3)}
        return Module(affine=dense(size, inputs), conv_clamp=options.clamp, **weights, **noise)

    blocks, before = {}, None
    for side in (4 << step for step in range(options.resolution.bit_length() - 2)):
        width = min(options.widths[0] // side, options.widths[1])
        first = {"conv0": conv(before, width, side)} if before else {"const": random.normal(size=(width, 4, 4))}
        blocks[f"b{side}"], before = (
            Module(**first, conv1=conv(width, width, side), torgb=conv(width, 16, side, 1)),
            width,
        )
    for name, channels in _HEADS.items():
        last = dense(16, count * channels, 0.5, 1.0 if options.old_init and name == "scaling" else None)
        last.weight, last.bias = last.weight / 20, last.bias - 10 * (name == "scaling")
        setattr(blocks[f"b{options.resolution}"], f"torgb_{name}", Module(layer1=dense(16, 16), layer2=last))
    layers = {f"fc{k}": dense(size * (1 + (k == 0)), size, 0.01) for k in range(options.depth)}
    mapping = Module(num_layers=options.depth, w_avg=random.normal(size=size), embed=dense(25, size), **layers)
    sizes = {"num_shells": count, "tex_final_res": options.resolution, "z_dim": size, "w_dim": size, "c_dim": 25}
    backbone = Module(mapping=mapping, synthesis=Module(**blocks))
    return Module(**sizes, rendering_kwargs={}, backbone=backbone, gaussians=_shells(options, random))


def _shells(options, random):
    """On a ball, which is its own shell mesh."""
    ball, count = random.normal(size=(30, 3)), options.shells
    ball /= np.linalg.norm(ball, axis=1, keepdims=True)
    faces, total = ConvexHull(ball).simplices.astype(np.int64), count * options.per_shell
    owners = np.array([np.argwhere(faces == vertex)[0] for vertex in range(30)])
    smpl = Module(
        shapedirs=random.normal(0, 0.01, (30, 3, 10)),
        J_regressor=random.dirichlet(np.ones(30), 24),
        lbs_weights=random.dirichlet(np.full(24, 0.1), 30),
        parents=np.append(STANDARD.parents, (20, 21)),
        faces_tensor=faces,
    )
    ties = {"face_idxs": owners[:, 0], "bary_coords": np.eye(3)[owners[:, 1]], "offset_len": np.zeros(30)}
    return Module(
        "ShellGaussianModel",
        deformer=Module(smplx_model=smpl),
        shells_correspondence=Module(**{name: np.stack([own] * count) for name, own in ties.items()}),
        smpl_shell_verts=np.linspace(0.6, 0.5, count)[:, None, None] * ball,
        point_verts_idxs=random.integers(30, size=(1, 30, 5)),
        point_verts_weights=np.full((1, 30, 5), 0.2),
        shell_faces=faces,
        faces=faces[random.integers(len(faces), size=total)] + 30 * (np.arange(total) // options.per_shell)[:, None],
        bari=random.dirichlet(np.ones(3), total)[..., None],
        point_uv=random.uniform(size=(total, 2, 1)),
        max_scaling=0.03,
        _rotate_gaussians=options.rotate,
        _init_kwargs={"scale_act": options.scale_act},
    )


def write(path, generator):
    path.write_bytes(pickle.dumps({"G": None, "G_ema": generator}, 4))
    return path


def _dense(layer, x):
    return x @ layer.weight.T * layer.weight_gain + layer.bias * layer.bias_gain


def _leaky(x):
    return np.maximum(x, 0.2 * x)


def _clamped(layer, x):
    return x if layer.conv_clamp is None else x.clip(-layer.conv_clamp, layer.conv_clamp)


def _conv(layer, x, w, up):
    weight, side = layer.weight * _dense(layer.affine, w)[:, None, None], x.shape[1]
    weight /= np.sqrt(np.square(weight).sum(axis=(1, 2, 3), keepdims=True) + 1e-8)
    y = np.zeros((len(weight), 2 * side + 1, 2 * side + 1) if up else (len(weight), side, side))
    for a, b in np.ndindex(3, 3):
        if up:
            y[:, a : a + 2 * side : 2, b : b + 2 * side : 2] += np.tensordot(weight[..., a, b], x, 1)
        else:
            y += np.tensordot(weight[..., a, b], np.pad(x, ((0, 0), (1, 1), (1, 1)))[:, a : a + side, b : b + side], 1)
    y = np.array([convolve2d(np.pad(own, 1), _FILTER, "valid") for own in y]) if up else y
    return _clamped(layer, 2**0.5 * _leaky(y + layer.noise_const * layer.noise_strength + layer.bias[:, None, None]))


def gaussians(generator, seed):
    """Colours, opacities, scales and rest positions, without truncation."""
    mapping, shells, image = generator.backbone.mapping, generator.gaussians, None
    halves = np.random.RandomState(seed).randn(generator.z_dim), _dense(mapping.embed, np.zeros(25))
    w = np.concatenate([own / np.sqrt(np.square(own).mean() + 1e-8) for own in halves])
    for k in range(mapping.num_layers):
        w = 2**0.5 * _leaky(_dense(getattr(mapping, f"fc{k}"), w))
    for block in list(vars(generator.backbone.synthesis).values())[1:]:
        x = block.const if image is None else _conv(block.conv0, x, w, True)  # noqa: F821
        x, out = _conv(block.conv1, x, w, False), block.torgb
        own = (
            np.tensordot(out.weight[..., 0, 0] * _dense(out.affine, w) / len(x) ** 0.5, x, 1) + out.bias[:, None, None]
        )
        spread = [] if image is None else [np.pad(np.kron(plane, [[1, 0], [0, 0]]), (2, 1)) for plane in image]
        image = _clamped(out, own) + (
            np.array([convolve2d(plane, _FILTER, "valid") for plane in spread]) if spread else 0
        )

    side, levels, found = image.shape[1], np.arange(len(shells.bari)) * generator.num_shells // len(shells.bari), {}
    (column, across), (row, down) = (
        np.divmod(own * (side - 1), 1) for own in (shells.point_uv[:, 0], 1 - shells.point_uv[:, 1])
    )
    for name in _HEADS:
        head = getattr(block, f"torgb_{name}")
        maps = _dense(head.layer2, _leaky(_dense(head.layer1, image.transpose(1, 2, 0)))).reshape(
            side, side, generator.num_shells, -1
        )
        found[name] = sum(
            maps[row[:, 0].astype(int) + a, column[:, 0].astype(int) + b, levels]
            * abs(1 - a - down)
            * abs(1 - b - across)
            for a, b in np.ndindex(2, 2)
        )
    acts = {"exp": np.exp, "softplus": lambda t: np.logaddexp(0, t), "sigmoid": lambda t: 1 / (1 + np.exp(-t))}
    return {
        "colors": (1.002 * acts["sigmoid"](found["color"]) - 0.001).clip(0),
        "opacities": acts["sigmoid"](found["opacity"][:, 0]),
        "scales": acts[shells._init_kwargs["scale_act"]](found["scaling"]).clip(0, shells.max_scaling),
        "means": (shells.smpl_shell_verts.reshape(-1, 3)[shells.faces] * shells.bari).sum(axis=1),
    }
