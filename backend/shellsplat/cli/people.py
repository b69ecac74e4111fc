"""The command that imports a person."""

from argparse import Namespace

from shellsplat.avatar.avatar import Avatar
from shellsplat.core.kinds import check_avatar_target
from shellsplat.importing.person.corrections import place_prop
from shellsplat.importing.person.record import Record
from shellsplat.people import import_person


def import_one(options: Namespace) -> None:
    check_avatar_target(options.output)
    avatar = import_person(options.file, options.height)
    for note in Record.of(avatar).notes:
        print(note)
    with_props(avatar, options).save(options.output)


def with_props(avatar: Avatar, options: Namespace) -> Avatar:
    for name, bone in options.prop:
        avatar = place_prop(avatar, name, None if bone == "drop" else bone)
    return avatar
