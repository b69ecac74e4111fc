"""Writes snapshots in the layout of the GSM authors' code, and says what they mean, in plain double precision."""

import pickle
from dataclasses import dataclass

import numpy as np
import torch
from scipy.signal import convolve2d
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation
from scipy.special import expit

from shellsplat.body.standard import STANDARD

_HEADS = {"color": 3, "opacity": 1, "scaling": 3, "rotation": 4}
_FILTER = np.outer([1, 3, 3, 1], [1, 3, 3, 1]) / 16


def _reconstruct_persistent_obj(_):
    raise AssertionError("a snapshot was run")


class Module:
    """Its tensors are parameters, its modules children, and the rest plain attributes."""

    def __init__(self, kind="Layer", **attributes):
        self.kind = kind
        vars(self).update(attributes)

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
    random = np.random.default_rng(seed)
    count = options.shells
    size = 12

    def dense(inputs, outputs, lr_multiplier=1.0, gain=None):
        weight = random.normal(size=(outputs, inputs)) / lr_multiplier
        gains = np.array([gain or lr_multiplier / inputs**0.5, lr_multiplier])
        return Module(weight=weight, bias=random.normal(size=outputs), weight_gain=gains[0], bias_gain=gains[1])

    def conv(inputs, outputs, side, kernel=3):
        weights = {"weight": random.normal(size=(outputs, inputs, kernel, kernel)), "bias": random.normal(size=outputs)}
        noise = {"noise_const": random.normal(size=(side, side)), "noise_strength": np.array(0.3)}
        return Module(affine=dense(size, inputs), conv_clamp=options.clamp, **weights, **noise)

    blocks = {}
    before = None
    for side in (4 << step for step in range(options.resolution.bit_length() - 2)):
        width = min(options.widths[0] // side, options.widths[1])
        first = {"conv0": conv(before, width, side)} if before else {"const": random.normal(size=(width, 4, 4))}
        blocks[f"b{side}"] = Module(**first, conv1=conv(width, width, side), torgb=conv(width, 16, side, 1))
        before = width
    for name, channels in _HEADS.items():
        last = dense(16, count * channels, 0.5, 1.0 if options.old_init and name == "scaling" else None)
        last.weight /= 20
        last.bias -= 10 if name == "scaling" else 0
        setattr(blocks[f"b{options.resolution}"], f"torgb_{name}", Module(layer1=dense(16, 16), layer2=last))
    layers = {f"fc{k}": dense(size * (1 + (k == 0)), size, 0.01) for k in range(options.depth)}
    mapping = Module(num_layers=options.depth, w_avg=random.normal(size=size), embed=dense(25, size), **layers)
    sizes = {"num_shells": count, "tex_final_res": options.resolution, "z_dim": size, "w_dim": size, "c_dim": 25}
    backbone = Module(mapping=mapping, synthesis=Module(**blocks))
    return Module(**sizes, rendering_kwargs={}, backbone=backbone, gaussians=_shells(options, random))


def _shells(options, random):
    """On a ball, which is its own shell mesh."""
    ball = random.normal(size=(30, 3))
    count = options.shells
    ball /= np.linalg.norm(ball, axis=1, keepdims=True)
    faces = ConvexHull(ball).simplices.astype(np.int64)
    total = count * options.per_shell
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
        shells_correspondence=Module(**{name: np.stack([array] * count) for name, array in ties.items()}),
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
    weight = layer.weight * _dense(layer.affine, w)[:, None, None]
    side = x.shape[1]
    weight /= np.sqrt(np.square(weight).sum(axis=(1, 2, 3), keepdims=True) + 1e-8)
    y = np.zeros((len(weight), 2 * side + 1, 2 * side + 1) if up else (len(weight), side, side))
    for a, b in np.ndindex(3, 3):
        if up:
            y[:, a : a + 2 * side : 2, b : b + 2 * side : 2] += np.tensordot(weight[..., a, b], x, 1)
        else:
            y += np.tensordot(weight[..., a, b], np.pad(x, ((0, 0), (1, 1), (1, 1)))[:, a : a + side, b : b + side], 1)
    y = np.array([convolve2d(np.pad(plane, 1), _FILTER, "valid") for plane in y]) if up else y
    return _clamped(layer, 2**0.5 * _leaky(y + layer.noise_const * layer.noise_strength + layer.bias[:, None, None]))


def _feature_image(generator, seed):
    mapping = generator.backbone.mapping
    halves = np.random.RandomState(seed).randn(generator.z_dim), _dense(mapping.embed, np.zeros(25))
    w = np.concatenate([half / np.sqrt(np.square(half).mean() + 1e-8) for half in halves])
    for k in range(mapping.num_layers):
        w = 2**0.5 * _leaky(_dense(getattr(mapping, f"fc{k}"), w))
    blocks = list(vars(generator.backbone.synthesis).values())[1:]
    x = blocks[0].const
    image = None
    for block in blocks:
        if image is not None:
            x = _conv(block.conv0, x, w, True)
        x = _conv(block.conv1, x, w, False)
        weight = block.torgb.weight[..., 0, 0] * _dense(block.torgb.affine, w) / len(x) ** 0.5
        detail = _clamped(block.torgb, np.tensordot(weight, x, 1) + block.torgb.bias[:, None, None])
        image = detail if image is None else detail + _upsampled(image)
    return image.transpose(1, 2, 0)


def _upsampled(image):
    return np.array([convolve2d(np.pad(np.kron(plane, [[1, 0], [0, 0]]), (2, 1)), _FILTER, "valid") for plane in image])


def _at_anchors(shells, vertices):
    return (vertices.reshape(-1, 3)[shells.faces] * shells.bari).sum(axis=1)


def gaussians(generator, seed):
    """Colours, opacities, scales and rest positions, without truncation."""
    shells = generator.gaussians
    image = _feature_image(generator, seed)
    side = len(image)
    levels = np.arange(len(shells.bari)) * generator.num_shells // len(shells.bari)
    column, across = np.divmod(shells.point_uv[:, 0] * (side - 1), 1)
    row, down = np.divmod((1 - shells.point_uv[:, 1]) * (side - 1), 1)
    values = {}
    for name in _HEADS:
        head = getattr(getattr(generator.backbone.synthesis, f"b{side}"), f"torgb_{name}")
        maps = _dense(head.layer2, _leaky(_dense(head.layer1, image))).reshape(side, side, generator.num_shells, -1)
        values[name] = 0
        for a, b in np.ndindex(2, 2):
            texels = maps[row[:, 0].astype(int) + a, column[:, 0].astype(int) + b, levels]
            values[name] += texels * abs(1 - a - down) * abs(1 - b - across)
    activations = {"exp": np.exp, "softplus": lambda t: np.logaddexp(0, t), "sigmoid": expit}
    return {
        "colors": (1.002 * expit(values["color"]) - 0.001).clip(0),
        "opacities": expit(values["opacity"][:, 0]),
        "scales": activations[shells._init_kwargs["scale_act"]](values["scaling"]).clip(0, shells.max_scaling),
        "means": _at_anchors(shells, shells.smpl_shell_verts),
    }


def posed_means(generator, rotvecs, beta):
    """With that first beta. Each shell turns about the joints that are regressed from it."""
    shells = generator.gaussians
    smpl = shells.deformer.smplx_model
    weights = (smpl.lbs_weights[shells.point_verts_idxs[0]] * shells.point_verts_weights[0, ..., None]).sum(axis=1)
    posed = []
    for vertices in shells.smpl_shell_verts + beta * smpl.shapedirs[..., 0]:
        matrices = []
        for joint, parent, rotation in zip(smpl.J_regressor @ vertices, smpl.parents, Rotation.from_rotvec(rotvecs)):
            local = np.eye(4)
            local[:3] = np.column_stack([rotation.as_matrix(), joint - rotation.apply(joint)])
            matrices.append(local if parent < 0 else matrices[parent] @ local)
        homogeneous = np.column_stack([vertices, np.ones(len(vertices))])
        posed.append(np.einsum("vj,jab,vb->va", weights, matrices, homogeneous)[:, :3])
    return _at_anchors(shells, np.array(posed))
