"""Tells an action that is still as we made it from one that holds an artist's work."""

import hashlib
from typing import Any, cast

import bpy
import numpy as np
from bpy.types import Action, ActionKeyframeStrip, FCurve, Object

_FINGERPRINT = "shellsplat_fingerprint"
_LINEAR = 1  # as foreach_get numbers interpolations


def mark(rig: Object, source: str) -> None:
    """Records that the rig's action, as it is now, was made from `source`."""
    assert rig.animation_data
    assert rig.animation_data.action
    rig.animation_data.action[_FINGERPRINT] = _fingerprint(rig.animation_data.action, source, is_new=True)


def replaceable(rig: Object, source: str) -> Action | None:
    """The rig's action if it was made from `source`, is unchanged, and is neither protected nor used elsewhere."""
    action = rig.animation_data.action if rig.animation_data else None
    if action is None or action.users > 1 or action.library or action.asset_data or not action.get(_FINGERPRINT):
        return None
    return action if action[_FINGERPRINT] == _fingerprint(action, source) else None


def replace(old: Action, rig: Object) -> None:
    """Deletes an action, and gives its name to the rig's."""
    assert rig.animation_data
    assert rig.animation_data.action
    name = old.name
    bpy.data.actions.remove(old)
    rig.animation_data.action.name = name


def _fingerprint(action: Action, source: str, is_new: bool = False) -> str:
    markers = [(marker.name, marker.frame) for marker in action.pose_markers]
    properties = sorted(set(action.keys()) - {_FINGERPRINT})
    settings = (source, action.name, action.use_frame_range, len(action.slots), markers, properties)
    digest = hashlib.sha256(repr(settings).encode())
    for strip in (strip for layer in action.layers for strip in layer.strips):
        for bag in cast(ActionKeyframeStrip, strip).channelbags:
            for curve in bag.fcurves:
                digest.update(_content(curve, is_new))
    return digest.hexdigest()


def _content(curve: FCurve, is_new: bool) -> bytes:
    """Reading keys is slow, so a new curve that starts linear counts as linear. If it is not, it seems edited later."""
    modifiers = [_settings(modifier) for modifier in curve.modifiers]
    is_muted = curve.mute or bool(curve.group and curve.group.mute)
    settings = (curve.data_path, curve.array_index, curve.extrapolation, is_muted, modifiers)
    if is_new and curve.keyframe_points and curve.keyframe_points[0].interpolation == "LINEAR":
        interpolations = np.full(len(curve.keyframe_points), _LINEAR, np.int32)
    else:
        interpolations = _keys(curve, "interpolation", 1, np.int32)
    arrays = [interpolations, _keys(curve, "co", 2, np.float32)]
    if (interpolations != _LINEAR).any():  # otherwise the handles have no effect
        arrays += [_keys(curve, "handle_left", 2, np.float32), _keys(curve, "handle_right", 2, np.float32)]
    return repr(settings).encode() + b"".join(array.tobytes() for array in arrays)


def _keys(curve: FCurve, name: str, width: int, dtype: Any) -> np.ndarray:
    values = np.empty(len(curve.keyframe_points) * width, dtype)
    curve.keyframe_points.foreach_get(name, values)
    return values


def _settings(modifier: bpy.types.FModifier) -> list[Any]:
    values = [getattr(modifier, name) for name in modifier.bl_rna.properties.keys()]  # noqa: SIM118
    return [value for value in values if isinstance(value, str | int | float)]
