"""The avatars that crowds are mixed from, at every level of detail.

Templates come in families that share a body below the jaw, so any head of a family fits any of its outfits exactly.
Merged levels are cached on disk and read when first drawn.
"""

import hashlib
import json
import os
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from platformdirs import user_cache_path

import shellsplat
from shellsplat.avatar.avatar import Avatar
from shellsplat.avatar.dressing import Dressed
from shellsplat.avatar.dye import Dye, format_color, parse_color
from shellsplat.avatar.model import TRUNCATION
from shellsplat.avatar.slots import BODY, REGIONS, SLOTS
from shellsplat.body.joints import HANDS
from shellsplat.body.shape import ANCESTRIES, FACE
from shellsplat.body.skeleton import Skeleton
from shellsplat.body.skinning import SkinWeights
from shellsplat.body.standard import STANDARD
from shellsplat.core.archives import open_archive, write_archive
from shellsplat.core.arrays import Array
from shellsplat.core.errors import ShellsplatError
from shellsplat.core.files import PathLike, reading
from shellsplat.core.gaussians import Gaussians
from shellsplat.core.kernels import THREADS
from shellsplat.crowd.detail import COUNTS, FULL
from shellsplat.loading import DEFAULT_MODEL, load_model
from shellsplat.motion.presets import HAND_POSES
from shellsplat.rendering.instances import SkinnedGaussians, TintMask
from shellsplat.wardrobe import palettes
from shellsplat.wardrobe.model_description import makes_layers, read_description
from shellsplat.wardrobe.sampling import sample_identity

if TYPE_CHECKING:
    from shellsplat.gsm.model import GsmModel
    from shellsplat.wardrobe.model import Model

MOST = 256
DYES = 16  # alternative colours of each garment
HEAD_SLOTS = tuple(slot for slot in SLOTS if slot in (*BODY, *REGIONS["head"]))
_FIRST_SEED = 700_000
Look = dict[str, Any]  # the `shape` and `pieces` of an avatar's description
_RECIPE = 2  # raise it when templates are built differently


class Sections(NamedTuple):
    head: SkinnedGaussians
    outfit: SkinnedGaussians  # and the skin below the jaw


class Template:
    def __init__(self, path: Path, make: Callable[[], Avatar], model: Callable[[], "Model | GsmModel"]) -> None:
        self._path, self.make, self._levels = path, make, dict[int, Sections]()
        try:
            self._read()
        except ShellsplatError:  # not cached yet, or damaged
            write_archive(path, _built(make(), model()))
            self._read()

    def _read(self) -> None:
        with open_archive(self._path, "a cached template") as arrays:
            self.skeleton = Skeleton(STANDARD.names, STANDARD.parents, arrays["joints"])
            self.colors, self.dyes = arrays["colors"], arrays["dyes"]  # [slots, 3] and [slots, DYES, 3]
            self.look: Look = json.loads(arrays["look"].tobytes())

    @property
    def credits(self) -> list[dict[str, Any]]:
        return [credit for piece in self.look["pieces"].values() for credit in piece["credits"]]

    def sections(self, level: int) -> Sections:
        if level == FULL and level not in self._levels:
            dressed, roots, strengths = _prepared(self.make())
            self._levels[level] = _sections(dressed.gaussians, dressed.skin_weights, roots, strengths)
        elif level not in self._levels:
            with open_archive(self._path, "a cached template") as arrays:
                floats, integers = arrays[f"{level}/floats"].astype(np.float32), arrays[f"{level}/integers"]
            means = floats[:, :3] + floats[:, 3:6]
            quats, scales, opacities, colors, weights, strengths = np.split(floats[:, 6:], [4, 7, 8, 11, 15], axis=1)
            gaussians = Gaussians(means, quats, scales, opacities[:, 0], colors)
            skin_weights = SkinWeights(integers[:, :4], weights / weights.sum(axis=1, keepdims=True))
            self._levels[level] = _sections(gaussians, skin_weights, integers[:, 4], strengths[:, 0])
        return self._levels[level]

    def keep_only(self, levels: set[int]) -> None:
        self._levels = {level: sections for level, sections in self._levels.items() if level in levels}


class Templates:
    def __init__(self, count: int, model: PathLike | None = None) -> None:
        if not 1 <= count <= MOST:
            raise ShellsplatError(f"a crowd has 1 to {MOST} templates, not {count}")
        self.count, self._folder = count, Path(model or DEFAULT_MODEL)
        self._layered = makes_layers(read_description(self._folder))
        self.family_size = min(max(count // 6, 1), 4) if self._layered else 1  # whole people keep their heads
        self._load, self._loading = cache(lambda: load_model(model)), threading.Lock()
        self._ready: dict[int, Template] = {}

    @cached_property
    def fingerprint(self) -> str:
        digest = hashlib.sha256(f"{shellsplat.__version__} {_RECIPE}".encode())
        with reading(self._folder, "a model"):
            for name in ("model.json", "body.safetensors", "generator.safetensors"):
                digest.update((self._folder / name).read_bytes())
        return digest.hexdigest()[:16]

    def __getitem__(self, index: int) -> Template:
        if index not in self._ready:
            family, place = divmod(int(index), self.family_size)
            path = (
                Path(os.environ.get("SHELLSPLAT_CACHE") or user_cache_path("shellsplat"))
                / "templates"
                / self.fingerprint
                / f"{family}-{place}.npz"
            )
            self._ready[index] = Template(path, lambda: self._generate(family, place), self._model)
        return self._ready[index]

    def __iter__(self) -> Iterator[Template]:
        if len(self._ready) == self.count:
            yield from map(self.__getitem__, range(self.count))
            return
        with ThreadPoolExecutor(min(THREADS, 4)) as builders:
            yield from builders.map(self.__getitem__, range(self.count))

    def remade(self, index: int, look: Look) -> Avatar:
        """A template as it once looked, from whatever this model now makes of its seed."""
        avatar, model, pieces = self[index].make(), self._model(), {}
        for slot, wanted in look["pieces"].items():
            own = avatar.pieces.get(slot)
            piece = own if own and own.name == wanted["name"] else model.piece(wanted["name"])
            pieces[slot] = replace(piece, dye=wanted["dye"] and Dye(**wanted["dye"]))
        shaped = avatar if avatar.body.shape == look["shape"] else model.reshape(avatar, look["shape"])
        return replace(shaped, pieces=pieces)

    def _model(self) -> "Model | GsmModel":
        with self._loading:
            return self._load()

    def _generate(self, family: int, place: int) -> Avatar:
        """Sexes and ancestries take turns, so that even a few families are an even mix."""
        model, seed = self._model(), _FIRST_SEED + 4 * family
        if not self._layered:
            return model.generate(seed)
        kind = {"sex": abs(family % 2 - 0.04)} | {
            name: 0.1 + 0.7 * (family % 3 == k) for k, name in enumerate(ANCESTRIES)
        }
        shape = sample_identity(model.items.values(), seed, TRUNCATION, kind).shape
        return model.generate(seed + place, shape={name: value for name, value in shape.items() if name not in FACE})


def _prepared(avatar: Avatar) -> tuple[Dressed, Array, Array]:
    """With relaxed fingers that follow the wrists. The last two are each Gaussian's root and dye strength."""
    dressed, names = avatar.dressed, avatar.skeleton.names
    owners = [f"{name.partition('_')[0]}_wrist" if name in HANDS or name.endswith("hand") else name for name in names]
    places = np.array([STANDARD.names.index(name if name in STANDARD.names else "head") for name in owners], np.uint8)
    gaussians = avatar.posed(HAND_POSES["relaxed"])
    skin_weights = SkinWeights(places[dressed.skin_weights.joints], dressed.skin_weights.weights)
    layers, on_head = dressed.labels.layers, skin_weights.share([STANDARD.names.index("head")]) > 0.5
    in_head = np.where(layers == SLOTS.index("skin"), on_head, np.isin(layers, [SLOTS.index(s) for s in HEAD_SLOTS]))
    skeleton = Skeleton(
        STANDARD.names, STANDARD.parents, np.array([avatar.skeleton.joint(name) for name in STANDARD.names])
    )
    roots = (layers + len(SLOTS) * ~in_head).astype(np.uint8)
    return Dressed(skeleton, gaussians, skin_weights, dressed.labels), roots, _strengths(avatar)


def _strengths(avatar: Avatar) -> Array:
    """How far each drawn Gaussian's colour moves when its piece's dye does."""
    dressed, proxy = avatar.dressed, avatar.body.proxy
    strengths = np.zeros(len(dressed.labels), np.float32)
    for slot, piece in avatar.pieces.items():
        shown = dressed.labels.layers == SLOTS.index(slot)
        if piece.dye and shown.any() and slot not in ("eyes", "lashes", "hair", "beard"):
            color, rows = parse_color(piece.dye.color), dressed.labels.rows[shown]
            other = replace(piece, dye=replace(piece.dye, color=format_color(color + np.where(color < 0.8, 0.1, -0.1))))
            before, after = (each.colors(proxy)[rows] for each in (piece, other))
            shades = dressed.gaussians.colors[shown].sum(axis=1) / (before.sum(axis=1) + 1e-4)
            strengths[shown] = (shades * ((after - before) @ (1 / (other.main_color - color))) / 3).clip(0, 2)
    return strengths


def _sections(gaussians: Gaussians, skin_weights: SkinWeights, roots: Array, strengths: Array) -> Sections:
    tint_mask, in_head = TintMask(roots % len(SLOTS), strengths), roots < len(SLOTS)
    return Sections(
        *(SkinnedGaussians(gaussians[rows], skin_weights[rows], tint_mask[rows]) for rows in (in_head, ~in_head))
    )


def _built(avatar: Avatar, model: "Model | GsmModel") -> dict[str, Array]:
    dressed, roots, strengths = _prepared(avatar)
    colors, random = np.zeros((len(SLOTS), 3), np.float32), np.random.default_rng(avatar.origin["seed"])
    dyes = np.zeros((len(SLOTS), DYES, 3), np.float32)
    for slot, piece in avatar.pieces.items():
        colors[SLOTS.index(slot)] = dyes[SLOTS.index(slot)] = piece.main_color
        if slot not in (*BODY, "hair") and (palette := model.items[piece.name].palette):
            dyes[SLOTS.index(slot), 1:] = [palettes.draw(palette, random, 1.0) for _ in range(DYES - 1)]
    look = np.frombuffer(json.dumps({key: describe(avatar)[key] for key in ("shape", "pieces")}).encode(), np.uint8)
    arrays = {"joints": dressed.skeleton.joints, "colors": colors, "dyes": dyes, "look": look}
    for level, (own, skin_weights, dyeable, members) in enumerate(merged(dressed, roots, COUNTS, strengths), 1):
        coarse = own.means.astype(np.float16)  # which is only good to a millimetre, so the remainder follows
        columns = (
            coarse,
            own.means - coarse,
            own.quats,
            own.scales,
            own.opacities,
            own.colors,
            skin_weights.weights,
            dyeable,
        )
        arrays[f"{level}/floats"] = np.column_stack(columns).astype(np.float16)
        arrays[f"{level}/integers"] = np.column_stack([skin_weights.joints, roots[members]])
    return arrays
