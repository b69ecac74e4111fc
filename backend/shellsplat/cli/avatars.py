"""Commands that make, change and describe avatars."""

import json
import textwrap
from argparse import Namespace
from functools import cache

from shellsplat.avatar.slots import SLOTS
from shellsplat.cli.library import print_library
from shellsplat.editing import Edits
from shellsplat.gsm.selections import load_selection
from shellsplat.importing.library import Library
from shellsplat.loading import load_avatar, load_model


def _edits(options: Namespace, shape: dict[str, float]) -> Edits:
    return Edits(shape, options.wear, dict(options.asset), options.remove, dict(options.color))


def generate(options: Namespace) -> None:
    base = options.base and load_avatar(options.base)
    model = load_model(options.model)
    avatar = model.generate(
        options.seed,
        options.truncation,
        blend=options.blend,
        vary=options.vary,
        shape=dict(options.shape),
        base=base,
        lock=options.lock,
    )
    _edits(options, {}).applied(avatar, lambda: model).save(options.output)


def edit(options: Namespace) -> None:
    model = cache(lambda: load_model(options.model))
    avatar = load_avatar(options.avatar)
    if options.prop:
        from shellsplat.cli.people import with_props  # slow to import

        avatar = with_props(avatar, options)
    _edits(options, dict(options.shape)).applied(avatar, model).save(options.output)


def redress(options: Namespace) -> None:
    avatar = load_avatar(options.avatar)
    region = load_selection(options.region, avatar) if options.region.lower().endswith(".txt") else options.region
    avatar.redress(load_avatar(options.donor), region).save(options.output)


def info(options: Namespace) -> None:
    avatar = load_avatar(options.avatar)
    count = len(avatar.dressed.gaussians)
    described = {"origin": avatar.origin, "shape": avatar.body.shape, "outfit": avatar.outfit, "gaussians": count}
    print(json.dumps(described, indent=1))


def items(options: Namespace) -> None:
    model = load_model(options.model)
    rows = {slot: [item.name for item in model.items.values() if item.slot == slot] for slot in SLOTS}
    rows["sliders"] = list(model.sliders)
    for title, names in rows.items():
        print(textwrap.fill(" ".join(names), 110, initial_indent=f"{title:9}", subsequent_indent=" " * 9))
    print_library(Library(), model.items)
