"""Keeps an avatar's objects together while the artist selects, duplicates and parents them.

A click picks one object, but Move, Duplicate and Delete should take the whole person. This is the add-on's only
handler. It reacts to changes of the selection, and nothing in posing, playing or rendering needs it.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

import bpy
from bpy.app.handlers import persistent
from bpy.types import ArmatureModifier, Depsgraph, NodesModifier, Object, Scene
from mathutils import Matrix

from . import avatars, current, modes, nodes


class _Child(NamedTuple):
    """How a point cloud or proxy hangs on its armature."""

    uid: int
    parent_inverse: Matrix
    basis: Matrix


@dataclass
class _Seen:
    """The last selection. Objects go by session_uid, which outlives Undo and grows with each new object."""

    signature: object = None
    newest: int = 0
    selected: set[int] = field(default_factory=set)
    children: dict[int, list[_Child]] = field(default_factory=dict)  # by armature, of the avatars that were selected


_seen = _Seen()


@persistent
def _on_update(scene: Scene, depsgraph: Depsgraph) -> None:
    global _seen
    if depsgraph.view_layer != bpy.context.view_layer or bpy.context.mode != "OBJECT":
        return
    if _signature() == _seen.signature:
        return
    objects = {each.session_uid: each for each in bpy.data.objects}
    earlier = [objects[uid] for uid in _seen.children if uid in objects and objects[uid].is_editable]
    copies = [each for each in modes.selected() if each.session_uid > _seen.newest]
    if _is_dragging() and any(avatars.is_avatar(copy) and copy.parent in earlier for copy in copies):
        return  # the copy's armature is made where the copy is dropped
    for rig in earlier:
        children = {objects[child.uid]: child for child in _seen.children[rig.session_uid] if child.uid in objects}
        _restore_parent(rig, children)
        twins = _twins(rig, list(children), copies)
        _complete(rig, list(children), twins)
        copies = [copy for copy in copies if copy not in twins.values()]
    _select_whole()
    _seen = _Seen(
        signature=_signature(),
        newest=max((each.session_uid for each in bpy.data.objects), default=0),
        selected={each.session_uid for each in modes.selected()},
        children={
            family[0].session_uid: [
                _Child(each.session_uid, each.matrix_parent_inverse.copy(), each.matrix_basis.copy())
                for each in family[1:]
            ]
            for family in map(avatars.family, avatars.selected())
        },
    )


def _signature() -> object:
    return len(bpy.data.objects), [
        (each.session_uid, each.parent and each.parent.session_uid) for each in modes.selected()
    ]


def _is_dragging() -> bool:
    return any(window.modal_operators for window in current.window_manager().windows)


def _select_whole() -> None:
    """The point cloud or the proxy brings the rest along. The armature can be selected alone, to parent things to."""
    active = current.objects().active
    for cloud in avatars.selected():
        family = [each for each in avatars.family(cloud) if each.visible_get()]
        if (
            active and active in family and not active.select_get() and active.session_uid in _seen.selected
        ):  # a Shift-click
            for member in family:
                member.select_set(False)
        elif any(each.select_get() and each.type != "ARMATURE" for each in family):
            for member in family:
                if not member.select_get():
                    member.select_set(True)


def _restore_parent(rig: Object, children: dict[Object, _Child]) -> None:
    """Set Parent and Clear Parent act on all that is selected, but only the armature is meant."""
    together = rig.parent is not None or len(children) > 1  # a script may well clear the parent of one
    if together and rig.select_get() and all(member.parent == rig.parent for member in children):
        for member, child in children.items():
            member.parent = rig
            member.parent_type = "OBJECT"
            member.matrix_parent_inverse = child.parent_inverse
            member.matrix_basis = child.basis


def _twins(rig: Object, children: list[Object], copies: list[Object]) -> dict[Object, Object]:
    """Which of the `copies` each member of a family was duplicated to."""
    twins = {}
    for copy in copies:
        if copy.type == "ARMATURE" and _stem(copy) == _stem(rig) and not rig.select_get():
            twins[rig] = copy
            break
    for child in children:
        for copy in copies:
            if copy.parent == twins.get(rig, rig) and copy.type == child.type and avatars.cloud_of(copy):
                twins[child] = copy
    return twins


def _complete(rig: Object, children: list[Object], twins: dict[Object, Object]) -> None:
    """Duplicates the members that were left behind, because they were hidden or not selected."""
    cloud = next(filter(avatars.is_avatar, children), None)
    missing = [member for member in (rig, *children) if member not in twins]
    if cloud is None or not missing or (rig in missing and cloud in missing):
        return
    beside = next(iter(twins.values()))
    twins = twins | {member: _duplicate(member, beside) for member in missing}
    for child in children:
        _relink(twins[child], twins)
    if rig in missing:
        avatars.gather(twins[cloud])


def _stem(rig: Object) -> str:
    """Its name without the number that Blender gives to duplicates."""
    stem, _, number = rig.name.rpartition(".")
    return stem if stem and number.isdigit() else rig.name


def _duplicate(original: Object, beside: Object) -> Object:
    twin = original.copy()
    assert original.data
    twin.data = original.data.copy()
    if twin.animation_data and twin.animation_data.action:
        twin.animation_data.action = twin.animation_data.action.copy()
    for collection in beside.users_collection:
        collection.objects.link(twin)
    twin.hide_set(original.hide_get())
    twin.select_set(twin.visible_get())
    return twin


def _relink(twin: Object, twins: dict[Object, Object]) -> None:
    """Points its parent and its modifiers at the new family."""
    if twin.parent in twins:
        parent_inverse = twin.matrix_parent_inverse.copy()  # which setting the parent clears
        twin.parent = twins[twin.parent]
        twin.matrix_parent_inverse = parent_inverse
    for modifier in twin.modifiers:
        if isinstance(modifier, ArmatureModifier) and modifier.object in twins:
            modifier.object = twins[modifier.object]
        elif isinstance(modifier, NodesModifier) and modifier.node_group and modifier.node_group.interface:
            for item in modifier.node_group.interface.items_tree:
                if isinstance(item, bpy.types.NodeTreeInterfaceSocketObject) and item.in_out == "INPUT":
                    followed = nodes.get_input(modifier, item.name)
                    nodes.set_input(modifier, item.name, twins.get(followed, followed))


def register() -> None:
    bpy.app.handlers.depsgraph_update_post.append(_on_update)


def unregister() -> None:
    bpy.app.handlers.depsgraph_update_post.remove(_on_update)
