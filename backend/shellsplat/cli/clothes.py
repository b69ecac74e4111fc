"""Commands that make garments from meshes, and print on garments."""

from argparse import Namespace

from shellsplat.cli.library import keep
from shellsplat.cli.poses import named_pose
from shellsplat.core.kinds import check_avatar_target
from shellsplat.importing.library import Library
from shellsplat.importing.prints import print_image, without_prints
from shellsplat.loading import load_avatar


def garment(options: Namespace) -> None:
    from shellsplat.importing.garments import bake_garment

    name = Library().check_name(options.mesh.stem if options.name is None else options.name, options.replace)
    if options.output:
        check_avatar_target(options.output)
    avatar = load_avatar(options.avatar)
    piece = bake_garment(options.mesh, options.slot, avatar, named_pose(options.pose, avatar), name)
    if options.output:
        avatar.wear(piece).save(options.output)
    keep(piece, options)


def print_on(options: Namespace) -> None:
    placement = (options.side, options.width, options.offset, options.rotation)
    print_image(load_avatar(options.avatar), options.slot, options.image, *placement).save(options.output)


def unprint(options: Namespace) -> None:
    without_prints(load_avatar(options.avatar), options.slot).save(options.output)
