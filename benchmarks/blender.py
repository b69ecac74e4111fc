"""The tasks that run inside Blender. Arguments: a task, and a folder that receives result.json."""

import json
import sys
import time
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

from benchmarks.timing import SEEDS, median_seconds

ops: Any = bpy.ops
context: Any = bpy.context


def cycles(folder: Path) -> dict[str, Any]:
    seconds: list[list[float]] = []
    for seed, views in zip(SEEDS, np.load(folder / "views.npy")):
        ops.wm.read_factory_settings(use_empty=True)
        ops.wm.ply_import(filepath=str(folder / f"{seed}.ply"), forward_axis="Z", up_axis="NEGATIVE_Y")
        assert context.active_object.data.type == "GAUSSIAN_SPLAT"
        ops.object.camera_add()
        scene = context.scene
        scene.camera = context.active_object
        scene.camera.data.sensor_fit = "VERTICAL"
        scene.cycles.samples = 16
        scene.cycles.use_denoising = False
        render = scene.render
        render.engine = "CYCLES"
        render.film_transparent = True
        row: list[float] = []
        for *view, focal, width, height in views:
            render.resolution_x = int(width)
            render.resolution_y = int(height)
            scene.camera.data.lens = scene.camera.data.sensor_height * focal / height
            scene.camera.matrix_world = Matrix((np.linalg.inv(np.reshape(view, (4, 4))) * (1, -1, -1, 1)).tolist())
            if not seconds and not row:
                ops.render.render()  # the first render also loads Cycles
            row.append(_once(ops.render.render))
        seconds.append(row)
    return {"seconds": seconds}


def install(folder: Path) -> None:
    archive = str(next(folder.glob("*.zip")))
    ops.wm.read_homefile(use_empty=True)
    ops.extensions.package_install_files(filepath=archive, repo="user_default", enable_on_install=True)


def _once(work: Any) -> float:
    start = time.perf_counter()
    work()
    context.view_layer.update()
    return time.perf_counter() - start


def pose_at_random(rig: Any, random: np.random.Generator) -> None:
    for bone in rig.pose.bones:
        bone.rotation_quaternion = 1, *random.normal(0, 0.15, 3)


def _pose_update(rig: Any) -> float:
    random = np.random.default_rng(0)

    def update(_: int) -> None:
        pose_at_random(rig, random)
        context.view_layer.update()

    return median_seconds(update, 40, time.process_time)


def addon(folder: Path) -> dict[str, Any]:
    install(folder)
    ours = ops.shellsplat
    scene = context.scene
    seconds: dict[str, Any] = {"First Generate, backend not started": _once(lambda: ours.generate(seed=SEEDS[0]))}
    seconds["Pose update, CPU time"] = _pose_update(context.active_object)
    bpy.data.batch_remove(list(scene.objects))

    def each(work: Any, runs: int = 3) -> float:
        return float(np.median([_once(lambda run=run: work(run)) for run in range(runs)]))

    def outputs(label: str) -> None:
        ours.add_camera()
        scene.render.engine = "SHELLSPLAT"
        seconds[f"F12 at 1920x1080, {label}"] = each(lambda _: ops.render.render())
        for suffix in ("ply", "spz", "glb"):
            path = str(folder / f"a.{suffix}")
            seconds[f"Export {suffix}, {label}"] = each(lambda _, path=path: ours.export_splats(filepath=path), 2)

    ours.generate(seed=SEEDS[1])
    seconds["Generate in place of an avatar"] = each(lambda run: ours.generate(seed=SEEDS[2] + run, replace=True), 7)
    seconds["Reshape"] = each(lambda run: ours.reshape(slider="weight", value=run / 4))
    outputs("1 avatar")
    for name in ("usual", "long"):
        seconds[f"Import motion, {name}"] = each(
            lambda _, name=name: ours.import_motion(filepath=str(folder / f"{name}.bvh")), 2
        )
    first = context.active_object
    seconds["Generate"] = each(lambda run: ours.generate(seed=SEEDS[2] + 10 + run), 9)
    first.select_set(True)
    seconds["Redress"] = each(lambda run: ours.redress(region=("upper", "lower", "hair")[run % 3]), 6)
    ops.object.select_all(action="SELECT")
    seconds["Redress 9 from 1"] = _once(lambda: ours.redress(region="upper", mode="GIVE"))
    outputs("10 avatars")
    return seconds


def crowd(folder: Path) -> dict[str, Any]:
    install(folder)
    seconds = {
        "Blender: 1,000 from 16 new templates, backend not started": _once(lambda: ops.shellsplat.crowd(count=1000))
    }
    seconds["Blender: frame change"] = median_seconds(context.scene.frame_set)
    ops.shellsplat.add_camera()
    context.scene.render.engine = "SHELLSPLAT"
    return seconds | {"Blender: F12 at 1920x1080": median_seconds(lambda _: ops.render.render(), 2)}


if __name__ == "__main__":
    result = {"cycles": cycles, "addon": addon, "crowd": crowd}[sys.argv[1]](Path(sys.argv[2]))
    Path(sys.argv[2], "result.json").write_text(json.dumps(result), "utf-8")
