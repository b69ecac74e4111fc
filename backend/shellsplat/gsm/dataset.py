"""A folder or zip of labelled pictures of people."""

import hashlib
import io
import zipfile
from dataclasses import replace
from pathlib import Path, PureWindowsPath

import numpy as np
from PIL import Image

from shellsplat.body.linear_model import BodyKind
from shellsplat.body.standard import STANDARD
from shellsplat.core.archives import open_zip
from shellsplat.core.arrays import Array
from shellsplat.core.errors import ShellsplatError
from shellsplat.core.files import PathLike, check_size, library_errors, reading
from shellsplat.core.kernels import each_in_parallel
from shellsplat.formats.images import read_image
from shellsplat.gsm import labels
from shellsplat.gsm.labels import Label

_KEPT_BYTES = 1 << 30  # smaller datasets are decoded only once
_MAX_FILE_SIZE = 1024  # MiB
_HALF_OPAQUE = 128
_ASPECT_TOLERANCE = 0.02  # between an image and its mask
_VIEW_MARGIN = 0.25  # of the picture's size, outside it, where some joint must lie


class Dataset:
    """Pictures are fitted inside `size`, centred, and their labels changed to suit."""

    def __init__(self, path: PathLike, size: tuple[int, int] | None, body: BodyKind) -> None:
        """With no `size`, that of the first picture. Every picture and label is checked here."""
        self.path = Path(path)
        with reading(path, "a dataset"):
            self._root, name = _find_labels(self.path)
        self._authors = name == labels.AUTHORS
        with reading(self.path / name, "a dataset's labels"):
            content = self._bytes(name)
            parsed = (labels.parse_authors if self._authors else labels.parse_ours)(content)
        self.credits = parsed.credits
        self.fingerprint = hashlib.sha256(content).hexdigest()
        self.size = size or self._image(parsed.entries[0].image).size
        keep = 4 * len(parsed.entries) * self.size[0] * self.size[1] < _KEPT_BYTES
        checked = each_in_parallel(lambda label: self._checked(label, keep), parsed.entries)
        self.labels = replace(parsed, entries=[label for label, _ in checked]).for_body(body).entries
        self._kept = [pixels for _, pixels in checked]

    def __len__(self) -> int:
        return len(self.labels)

    def pictures(self, indices: Array) -> Array:
        """Premultiplied RGBA from 0 to 1, [B, 4, height, width]."""

        def pixels(index: int) -> Array:
            kept = self._kept[index]
            return self._fitted(self.labels[index])[0] if kept is None else kept

        return np.stack(each_in_parallel(pixels, list(indices))).transpose(0, 3, 1, 2) / np.float32(255)

    def _checked(self, label: Label, keep: bool) -> tuple[Label, Array | None]:
        pixels, (left, top, width, height) = self._fitted(label)
        if pixels[..., 3].max() < _HALF_OPAQUE:
            raise ShellsplatError(f"the mask of {self.path / label.image} is empty; people are white in it")
        in_pixels = label.intrinsics * (width, height, width, height) + (0, 0, left, top)
        label = replace(label, intrinsics=in_pixels / np.tile(self.size, 2))
        joints = STANDARD.transforms(label.pose).apply(STANDARD.joints) - STANDARD.joints[0]
        projected = label.camera(self.size).project(joints)
        in_view = (np.abs(projected[:, :2] / self.size - 0.5) < 0.5 + _VIEW_MARGIN).all(axis=1)
        if projected[:, 2].min() <= 0 or not in_view.any():
            raise ShellsplatError(f"the camera of {self.path / label.image} does not see the body")
        return label, pixels if keep else None

    def _fitted(self, label: Label) -> tuple[Array, tuple[int, int, int, int]]:
        """The pixels, and the left, top, width and height of the picture among them."""
        image = self._image(label.image)
        if label.mask is None and not image.has_transparency_data:
            raise ShellsplatError(f"{self.path / label.image} has neither a mask nor an alpha channel")
        image = image.convert("RGBA")
        if label.mask is not None:
            mask = self._image(label.mask).convert("L")
            if abs(mask.width / mask.height - image.width / image.height) > _ASPECT_TOLERANCE:
                raise ShellsplatError(f"the mask {self.path / label.mask} has another shape than its image")
            if self._authors and "deepfashion" in str(self.path):  # whose masks number the parts
                mask = mask.point(lambda value: 255 * (value > 0))
            image.putalpha(mask.resize(image.size, Image.Resampling.BILINEAR))
        scale = min(self.size[0] / image.width, self.size[1] / image.height)
        width, height = (max(1, round(side * scale)) for side in image.size)
        left = (self.size[0] - width) // 2
        top = (self.size[1] - height) // 2
        canvas = Image.new("RGBa", self.size)
        canvas.paste(image.convert("RGBa").resize((width, height), Image.Resampling.BILINEAR), (left, top))
        return np.asarray(canvas), (left, top, width, height)

    def _image(self, name: str) -> Image.Image:
        with reading(self.path / name, "an image"):
            return read_image(io.BytesIO(self._bytes(name)))

    def _bytes(self, name: str) -> bytes:
        relative = PureWindowsPath(name)
        if relative.anchor or ".." in relative.parts:
            raise ValueError("it lies outside the dataset")
        file = self._root.joinpath(*relative.parts)
        if not file.is_file():
            raise ValueError("there is no such file")
        size = file.stat().st_size if isinstance(file, Path) else file.root.getinfo(file.at).file_size
        check_size(size, _MAX_FILE_SIZE)
        with library_errors():
            return file.read_bytes()


def _find_labels(path: Path) -> tuple[Path | zipfile.Path, str]:
    """At the top, or in a folder there, as when a whole folder was zipped."""
    top = path if path.is_dir() else zipfile.Path(open_zip(path))
    for folder in (top, *(child for child in top.iterdir() if child.is_dir() and not path.is_dir())):
        for name in (labels.OURS, labels.AUTHORS):
            if (folder / name).is_file():
                return folder, name
    raise ValueError(f"it has neither {labels.OURS} nor {labels.AUTHORS}")
