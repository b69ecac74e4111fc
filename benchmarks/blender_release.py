"""What `addon_release.py` runs inside Blender. Arguments: `earlier` or `ours`, and that release's folder."""

import json
import sys
import time
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from numpy.typing import NDArray

from benchmarks.blender import install, pose_at_random
from benchmarks.timing import SEEDS

ops: Any = bpy.ops
context: Any = bpy.context
data: Any = bpy.data

_PRESETS = ("relaxed", "sitting")
_POSES = 60
_PICTURE_SIDE = 512


def _only_cloud() -> Any:
    (cloud,) = (each for each in context.scene.objects if each.type == "POINTCLOUD")
    return cloud


def _read(collection: Any, key: str, width: int) -> NDArray[np.float32]:
    values = np.empty((len(collection), width), np.float32)
    collection.foreach_get(key, values.ravel())
    return values


def _write_avatars(folder: Path) -> None:
    for seed in SEEDS:
        ops.wm.read_homefile(use_empty=True)
        ops.shellsplat.generate(seed=seed)
        ops.wm.save_as_mainfile(filepath=str(folder / f"{seed}.blend"), compress=False)
        ops.wm.save_as_mainfile(filepath=str(folder / f"{seed}.compressed.blend"), compress=True)


def _edit_by_hand(cloud: Any) -> None:
    """Paints a band round the waist, lifts the crown, and deletes a band of one shin."""
    attributes = cloud.data.attributes
    positions = _read(attributes["position"].data, "vector", 3)
    heights = positions[:, 2] / positions[:, 2].max()
    positions[heights > 0.98, 2] += 0.05
    attributes["position"].data.foreach_set("vector", positions.ravel())
    for name, key, magenta in (("albedo", "color", (1, 0, 1)), ("radiance:base", "vector", (1.772, -1.772, 1.772))):
        if name in attributes:
            key = "color" if attributes[name].data_type == "FLOAT_COLOR" else key
            colors = _read(attributes[name].data, key, 4)
            colors[np.abs(heights - 0.65) < 0.02, :3] = magenta
            attributes[name].data.foreach_set(key, colors.ravel())
    on_shin = (np.abs(heights - 0.2) < 0.02) & (positions[:, 0] > 0)
    attributes.new(".selection", "BOOLEAN", "POINT").data.foreach_set("value", on_shin)
    context.view_layer.objects.active = cloud
    ops.object.mode_set(mode="EDIT")
    ops.pointcloud.delete()
    ops.object.mode_set(mode="OBJECT")


def _picture(path: Path) -> NDArray[np.float32]:
    render = context.scene.render
    render.resolution_x = render.resolution_y = _PICTURE_SIDE
    render.film_transparent = True
    ops.shellsplat.render(filepath=str(path))
    return _pixels(path)


def _two_pictures(stem: Path) -> list[NDArray[np.float32]]:
    """One in each preset. The first call keys both poses."""
    rig = _only_cloud().parent
    if rig.animation_data is None:
        for frame, preset in enumerate(_PRESETS, 1):
            ops.shellsplat.pose(preset=preset)
            for bone in rig.pose.bones:
                bone.keyframe_insert("rotation_quaternion", frame=frame)
                bone.keyframe_insert("location", frame=frame)
    pictures = []
    for frame, preset in enumerate(_PRESETS, 1):
        context.scene.frame_set(frame)
        pictures.append(_picture(Path(f"{stem}.{preset}.png")))
    return pictures


def _pixels(path: Path) -> NDArray[np.float32]:
    return np.array(data.images.load(str(path)).pixels, np.float32).reshape(-1, 4)


def _psnr(a: NDArray[np.float32], b: NDArray[np.float32]) -> float:
    """On the figure, over grey."""
    covered = np.maximum(a[:, 3], b[:, 3]) > 0.5
    first, second = (image[:, :3] * image[:, 3:] + 0.5 * (1 - image[:, 3:]) for image in (a, b))
    return float(-10 * np.log10(np.square(first - second)[covered].mean() + 1e-10))


def earlier(folder: Path) -> None:
    _write_avatars(folder)
    for seed in SEEDS:
        ops.wm.open_mainfile(filepath=str(folder / f"{seed}.blend"))
        _edit_by_hand(_only_cloud())
        _two_pictures(folder / f"{seed}.edited")
        ops.wm.save_as_mainfile(filepath=str(folder / f"{seed}.edited.blend"))
    ops.wm.read_homefile(use_empty=True)
    ops.shellsplat.crowd(count=12, templates=2)
    context.scene.frame_set(30)
    _picture(folder / "crowd.png")
    ops.wm.save_as_mainfile(filepath=str(folder / "crowd.blend"))


def _pose_updates(files: list[Path]) -> NDArray[np.float64]:
    """The median CPU time for the avatar of each file. They stand in one scene and take turns."""
    ops.wm.read_homefile(use_empty=True)
    rigs = []
    for file in files:
        with data.libraries.load(str(file)) as (stored, loaded):
            loaded.scenes = stored.scenes
        for member in loaded.scenes[0].objects:
            context.scene.collection.objects.link(member)
        rigs += [member for member in loaded.scenes[0].objects if member.type == "ARMATURE"]
    context.view_layer.update()
    random = np.random.default_rng(0)
    seconds = np.empty((_POSES, len(rigs)))
    for turn, index in np.ndindex(seconds.shape):
        pose_at_random(rigs[index], random)
        start = time.process_time()
        context.view_layer.update()
        seconds[turn, index] = time.process_time() - start
    return np.median(seconds, axis=0)


def _migrated_scores(folder: Path, old: Path, seed: int) -> list[float]:
    """Against the earlier picture: as opened, and after a change that changes nothing. Then it swaps clothes."""
    ops.wm.open_mainfile(filepath=str(old / f"{seed}.edited.blend"))
    cloud = _only_cloud()
    pictures = _two_pictures(folder / f"{seed}.opened")
    ops.shellsplat.edit(uid=cloud.session_uid, edits='{"colors": {}}')
    assert any(child.type == "MESH" for child in cloud.parent.children)
    pictures += _two_pictures(folder / f"{seed}.migrated")
    ops.shellsplat.generate(seed=seed + 100)
    cloud.select_set(True)
    ops.shellsplat.redress(region="upper", mode="SWAP")
    ops.shellsplat.add_camera()
    _picture(folder / f"{seed}.swapped.png")
    wanted = [_pixels(old / f"{seed}.edited.{preset}.png") for preset in _PRESETS]
    return [_psnr(*pair) for pair in zip(pictures, 2 * wanted)]


def ours(folder: Path) -> None:
    _write_avatars(folder)
    old = folder.with_name("earlier")
    rows: dict[str, list[Any]] = {}
    updates = [_pose_updates([each / f"{seed}.blend" for each in (folder, old)]) for seed in SEEDS]
    rows["Pose update in Blender, CPU time"] = ["ms", *np.mean(updates, axis=0)]
    for work, suffix in (("An avatar in a .blend", "blend"), ("The same, compressed", "compressed.blend")):
        sizes = [[(each / f"{seed}.{suffix}").stat().st_size / 1e6 for each in (folder, old)] for seed in SEEDS]
        rows[work] = ["MB", *np.mean(sizes, axis=0)]
    scores = np.min([_migrated_scores(folder, old, seed) for seed in SEEDS], axis=0)
    rows["Its hand-edited avatars against their pictures, worst"] = ["dB", min(scores[: len(_PRESETS)])]
    for preset, score in zip(_PRESETS, scores[len(_PRESETS) :]):
        rows[f"The same after migration, {preset}"] = ["dB", score]
    ops.wm.open_mainfile(filepath=str(old / "crowd.blend"))
    rows["Its crowd"] = ["dB", _psnr(_picture(folder / "crowd.png"), _pixels(old / "crowd.png"))]
    ops.shellsplat.promote(number=1)
    rows["The same with one person promoted"] = [
        "dB",
        _psnr(_picture(folder / "promoted.png"), _pixels(old / "crowd.png")),
    ]
    (folder / "result.json").write_text(json.dumps(rows), "utf-8")


if __name__ == "__main__":
    install(Path(sys.argv[2]))
    {"earlier": earlier, "ours": ours}[sys.argv[1]](Path(sys.argv[2]))
