"""The avatars that crowds are mixed from. Their merged levels of detail are cached on disk, and read when drawn."""

import hashlib
import os
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import fields, replace
from functools import cached_property
from pathlib import Path
from typing import TypeVar, cast

import msgspec
import numpy as np
from platformdirs import user_cache_path

import shellsplat
from shellsplat.avatar.avatar import Avatar
from shellsplat.avatar.model import Model
from shellsplat.body.skinning import SkinWeights
from shellsplat.body.standard import STANDARD
from shellsplat.core.archives import open_archive, write_archive
from shellsplat.core.arrays import Array, Table
from shellsplat.core.errors import ShellsplatError
from shellsplat.core.files import PathLike, reading
from shellsplat.core.gaussians import Gaussians
from shellsplat.core.kernels import THREADS
from shellsplat.crowd.detail import COUNTS, FULL
from shellsplat.crowd.guests import Guest
from shellsplat.crowd.people import LARGEST_FAMILY, Person, sample_person
from shellsplat.crowd.template_building import (
    Parts,
    TemplateLevel,
    alternative_dyes,
    crowd_skeleton,
    full_level,
    merged_levels,
)
from shellsplat.loading import DEFAULT_MODEL, load_model
from shellsplat.rendering.instances import SkinnedGaussians, TintMask

Content = TypeVar("Content")
Columns = TypeVar("Columns", bound=Table)

MAX_TEMPLATES = 256
_LEAST_FAMILIES = 6  # that there are before any has a second member
_MOST_BUILDERS = 4  # threads, each of which holds a whole avatar
_DIGITS = 16  # of a digest in a name
_RECIPE = 4  # raise it when templates are chosen, built or cached differently


class _Description(msgspec.Struct):
    person: Person
    credits: list[dict[str, str]]
    clothed_skin: bool


class Template:
    """Built if it is not in the cache, or is damaged there."""

    def __init__(self, path: Path, person: Callable[[], Person], model: Callable[[], Model]) -> None:
        self._path = path
        self._person = person
        self._model = model
        self._levels: dict[int, Parts] = {}
        self._unsaved: Mapping[str, Array] | None = None
        description, joints, dyes = self._cached(_read_summary)
        self.person = description.person
        self.credits = description.credits
        self.has_clothed_skin = description.clothed_skin
        self.skeleton = replace(STANDARD, joints=joints)
        self.dyes = dyes  # [slots, DYES, 3], of which the first is what it is drawn in

    def parts(self, level: int) -> Parts:
        if level not in self._levels:
            if level == FULL:
                whole = full_level(self.person.avatar(self._model()))
            else:
                whole = self._cached(lambda arrays: _read_level(arrays, level))
            self._levels[level] = whole.parts()
        return self._levels[level]

    def keep_only(self, levels: set[int]) -> None:
        """Frees the memory of the others."""
        self._levels = {level: parts for level, parts in self._levels.items() if level in levels}

    def _cached(self, read: Callable[[Mapping[str, Array]], Content]) -> Content:
        """The cache may be read-only, or deleted at any moment. What it cannot take stays in memory."""
        if self._unsaved is not None:
            return read(self._unsaved)
        with suppress(ShellsplatError), open_archive(self._path, "a cached template") as arrays:
            return read(arrays)
        built = _to_arrays(self._person(), self._model())
        try:
            write_archive(self._path, built)
        except ShellsplatError:
            self._unsaved = built
        return read(built)


class Templates:
    """Only building a template, or drawing one at full detail, loads the model."""

    def __init__(
        self, count: int, model: PathLike | None = None, people: Sequence[Person] = (), guests: Sequence[Avatar] = ()
    ) -> None:
        """`count` come from the model, and the guests follow them.

        `people` are those of a stored crowd. Without them, the model's seeds choose.
        """
        if count < 0 or not 1 <= count + len(guests) <= MAX_TEMPLATES:
            raise ShellsplatError(f"a crowd has 1 to {MAX_TEMPLATES} templates, not {count + len(guests)}")
        self.generated = count
        self.count = count + len(guests)
        self.guests = tuple(guests)
        self._folder = model
        self._people = people
        self._model: Model | None = None
        self._loading = threading.Lock()
        self._ready: dict[int, Template | Guest] = {}

    @cached_property
    def family_size(self) -> int:
        """A person whose clothes are part of their skin keeps their head, and so is a family of one."""
        if not self.generated:
            return 1
        whole = self._people[0].identity is None if self._people else self[0].has_clothed_skin
        return 1 if whole else min(max(self.generated // _LEAST_FAMILIES, 1), LARGEST_FAMILY)

    @cached_property
    def families(self) -> Array:
        """[count] rising from 0. Each guest is a family of one."""
        generated = np.arange(self.generated) // self.family_size
        return np.append(generated, generated.max(initial=-1) + 1 + np.arange(len(self.guests)))

    @cached_property
    def fingerprint(self) -> str:
        """Changes with the release, the recipe and any file of the model."""
        folder = Path(self._folder or DEFAULT_MODEL)
        digest = hashlib.sha256(f"{shellsplat.__version__} {_RECIPE}".encode())
        with reading(folder, "a model"):
            (folder / "model.json").stat()  # before any other folder is read whole
            for path in sorted(path for path in folder.glob("[!.]*") if path.is_file()):
                with path.open("rb") as file:
                    digest.update(hashlib.file_digest(file, "sha256").digest())
        return digest.hexdigest()[:_DIGITS]

    def person(self, index: int) -> Person:
        """Of a generated template."""
        return self._people[index] if self._people else cast(Template, self[index]).person

    def avatar(self, index: int) -> Avatar:
        if index >= self.generated:
            return self.guests[index - self.generated]
        return self.person(index).avatar(self.model())

    def model(self) -> Model:
        with self._loading:
            if self._model is None:
                self._model = load_model(self._folder)
            return self._model

    def __getitem__(self, index: int) -> Template | Guest:
        if index not in self._ready:
            self._ready[index] = self._template(int(index))
        return self._ready[index]

    def __iter__(self) -> Iterator[Template | Guest]:
        yield self[0]  # alone, as it tells the size of the families
        if len(self._ready) == self.count:
            yield from map(self.__getitem__, range(1, self.count))
            return
        with ThreadPoolExecutor(min(THREADS, _MOST_BUILDERS)) as builders:
            yield from builders.map(self.__getitem__, range(1, self.count))

    def _template(self, index: int) -> Template | Guest:
        if index >= self.generated:
            return Guest(self.avatar(index))
        cache = os.environ.get("SHELLSPLAT_CACHE") or user_cache_path("shellsplat")
        folder = Path(cache, "templates", self.fingerprint)
        if self._people:
            person = self._people[index]
            name = hashlib.sha256(msgspec.json.encode(person)).hexdigest()[:_DIGITS]
            return Template(folder / f"{name}.npz", lambda: person, self.model)
        family, place = divmod(index, self.family_size) if index else (0, 0)
        path = folder / f"{family}-{place}.npz"
        return Template(path, lambda: sample_person(self.model(), family, place), self.model)


def _to_arrays(person: Person, model: Model) -> dict[str, Array]:
    avatar = person.avatar(model)
    description = _Description(person, avatar.credits, avatar.has_clothed_skin)
    arrays = {
        "description": np.frombuffer(msgspec.json.encode(description), np.uint8),
        "joints": crowd_skeleton(avatar.skeleton).joints,
        "dyes": alternative_dyes(avatar, model, person.seed),
    }
    for number, level in enumerate(merged_levels(avatar, COUNTS), 1):
        arrays[f"{number}/in_head"] = level.in_head
        for name, column in level.skinned.columns().items():
            halved = column.dtype.kind == "f" and name != "means"  # which would be good only to a millimetre
            arrays[f"{number}/{name}"] = column.astype(np.float16) if halved else column
    return arrays


def _read_summary(arrays: Mapping[str, Array]) -> tuple[_Description, Array, Array]:
    return msgspec.json.decode(arrays["description"].tobytes(), type=_Description), arrays["joints"], arrays["dyes"]


def _read_level(arrays: Mapping[str, Array], level: int) -> TemplateLevel:
    def table(kind: type[Columns]) -> Columns:
        stored = {field.name: arrays[f"{level}/{field.name}"] for field in fields(kind) if field.name != "attributes"}
        widened = {name: column.astype(np.float32) for name, column in stored.items() if column.dtype.kind == "f"}
        return kind.from_columns(stored | widened)

    rounded = table(SkinWeights)
    skin_weights = replace(rounded, weights=rounded.weights / rounded.weights.sum(axis=1, keepdims=True))
    return TemplateLevel(SkinnedGaussians(table(Gaussians), skin_weights, table(TintMask)), arrays[f"{level}/in_head"])
