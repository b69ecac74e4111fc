"""Keeps an avatar's objects together while the artist selects, duplicates and parents them.

A click picks one object, but Move, Duplicate and Delete should take the whole person. The handler
looks only at the selection in Object Mode, and nothing in posing, playing or rendering needs it.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

import bpy
from bpy.app.handlers import persistent
from bpy.types import ArmatureModifier, Depsgraph, NodesModifier, Object, Scene
from mathutils import Matrix

from . import avatars, current, migrations, modes, nodes


class _Child(NamedTuple):
    """How a point cloud or proxy hangs on its armature."""

    parent_inverse: Matrix
    basis: Matrix


@dataclass
class _Seen:
    """The last selection. Objects go by session_uid, which outlives Undo and grows with each new object."""

    signature: object = None
    newest: int = 0
    selected: set[int] = field(default_factory=set)
    families: dict[int, dict[int, _Child]] = field(default_factory=dict)  # of the selected avatars, by armature


_seen = _Seen()


@persistent
def _on_update(scene: Scene, depsgraph: Depsgraph) -> None:
    if depsgraph.view_layer != bpy.context.view_layer or bpy.context.mode != "OBJECT":
        return
    if _signature() != _seen.signature:
        _react()
        for cloud in avatars.selected():
            migrations.rebind_probe(cloud)
        _remember()
    elif _seen.families and not any(window.modal_operators for window in current.window_manager().windows):
        for member in modes.selected():
            if member.parent and not member.parent.select_get():
                _bring_armature(member, member.parent)


def _signature() -> object:
    parents = [(each.session_uid, each.parent and each.parent.session_uid) for each in modes.selected()]
    return len(bpy.data.objects), parents


def _react() -> None:
    objects = {each.session_uid: each for each in current.scene().objects}
    copies = [each for each in modes.selected() if each.session_uid > _seen.newest]
    for uid, family in _seen.families.items():
        children = {objects[member]: child for member, child in family.items() if member in objects}
        rig = objects.get(uid)
        is_broken = rig is None or not any(map(avatars.is_avatar, children))
        if is_broken and _was_deleted_in_viewport():
            rest = filter(None, [rig, *children])  # which were hidden or not selected
            bpy.data.batch_remove([each for each in rest if each.is_editable and len(each.users_scene) == 1])
        elif rig and rig.is_editable:
            _restore_parent(rig, children)
            twins = _twins(rig, list(children), copies)
            _complete(rig, list(children), twins)
            copies = [copy for copy in copies if copy not in twins.values()]
    _select_whole()


def _remember() -> None:
    _seen.signature = _signature()
    _seen.newest = max([_seen.newest, *(each.session_uid for each in bpy.data.objects)])
    _seen.selected = {each.session_uid for each in modes.selected()}
    _seen.families = {
        rig.session_uid: {
            child.session_uid: _Child(child.matrix_parent_inverse.copy(), child.matrix_basis.copy())
            for child in children
        }
        for rig, *children in map(avatars.family, avatars.selected())
        if rig.type == "ARMATURE"
    }


def _was_deleted_in_viewport() -> bool:
    operators = current.window_manager().operators
    return len(operators) > 0 and operators[-1].bl_idname == "OBJECT_OT_delete"


def _bring_armature(moved: Object, rig: Object) -> None:
    """An armature that is hidden or not selected takes over its child's move, once that is done."""
    family = _seen.families.get(rig.session_uid, {})
    before = family.get(moved.session_uid)
    if before is None or moved.matrix_basis == before.basis or not rig.is_editable:
        return
    if moved.matrix_basis == Matrix() or (moved.animation_data and moved.animation_data.action):  # applied, or keyed
        _remember()
        return
    was = before.parent_inverse @ before.basis
    rig.matrix_basis @= moved.matrix_parent_inverse @ moved.matrix_basis @ was.inverted_safe()
    for child in rig.children:
        if child.session_uid in family:
            child.matrix_basis = family[child.session_uid].basis


def _select_whole() -> None:
    """The point cloud brings the rest along. The armature and the proxy can be selected alone, to work on them."""
    active = current.objects().active
    for cloud in avatars.selected():
        family = [each for each in avatars.family(cloud) if each.visible_get()]
        if (
            active and active in family and not active.select_get() and active.session_uid in _seen.selected
        ):  # a Shift-click
            for member in family:
                member.select_set(False)
        elif cloud.select_get():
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
