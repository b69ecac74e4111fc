"""Commands that draw and export avatars."""

from argparse import Namespace

import numpy as np

from shellsplat.avatar.avatar import Avatar, simplify
from shellsplat.body.pose import Pose
from shellsplat.cli.poses import named_pose
from shellsplat.cli.progress import counted
from shellsplat.core.colors import BACKDROP
from shellsplat.core.credits import crediting, write_credits
from shellsplat.core.errors import ShellsplatError
from shellsplat.core.sequences import is_sequence, numbered
from shellsplat.core.writing import check_writable
from shellsplat.demo import make_demo
from shellsplat.formats import video
from shellsplat.formats.export import check_splat_output
from shellsplat.formats.export import export as export_splats
from shellsplat.formats.images import check_image_name, write_image
from shellsplat.loading import load_avatar, load_model, load_motion
from shellsplat.motion.motion import check_frames
from shellsplat.rendering.empty import not_all_empty
from shellsplat.rendering.pictures import render_frames
from shellsplat.rendering.sheets import contact_sheet

_MIN_FIGURE_PIXELS = 16
_MAX_SHEET_MEGAPIXELS = 200


def _at_detail(avatar: Avatar, options: Namespace) -> Avatar:
    return avatar if options.detail is None else simplify(avatar, options.detail)


def _poses(options: Namespace, avatar: Avatar) -> tuple[dict[int, Pose | None], float]:
    """The poses to write, by frame, and their rate."""
    several = video.is_video(options.output) or is_sequence(options.output)
    if options.frames is not None and not several:
        raise ShellsplatError("--frames needs a video, or a name with ### for the frame number")
    if options.motion is None:
        if several or options.frame:
            raise ShellsplatError("a video, a sequence or --frame needs a --motion")
        return {0: named_pose(options.pose, avatar)}, 0
    motion = load_motion(options.motion, options.fps, options.up, options.bones).fitted(avatar.skeleton)
    first = options.frame or 0
    if not several:
        count = 1
    elif options.frames is not None:
        count = options.frames
    else:
        count = len(motion) if motion.loops else max(len(motion) - first, 1)
    frames = range(first, first + check_frames(count))
    if first < 0 or (frames[-1] >= len(motion) and not motion.loops):
        raise ShellsplatError(f"{motion.name} has frames 0 to {len(motion) - 1}")
    return dict(zip(frames, motion.at(np.array(frames) / motion.fps))), motion.fps


def render(options: Namespace) -> None:
    avatar = load_avatar(options.avatar)
    poses, fps = _poses(options, avatar)
    targets = [numbered(options.output, frame) for frame in poses]
    if not video.is_video(options.output):
        check_image_name(options.output)
    for target in dict.fromkeys(targets):
        check_writable(target)
    avatar = _at_detail(avatar, options)
    framing = {"view": options.view, "portrait": options.portrait, "device": options.device}
    frames = counted(render_frames(avatar, list(poses.values()), options.size, **framing), len(poses), "Rendering")
    pictures = not_all_empty((frame.rgba for frame in frames), f"nothing of {options.avatar} shows in it")
    credits = avatar.credits if options.credits else ()
    if video.is_video(options.output):
        video.write_video(options.output, pictures, fps)
        write_credits(options.output, credits)
    else:
        for frame, picture, target in zip(poses, pictures, targets):
            with crediting(options.output, credits, _written(options, frame)):
                write_image(target, picture)


def export(options: Namespace) -> None:
    avatar = load_avatar(options.avatar)
    poses, _ = _poses(options, avatar)
    targets = [numbered(options.output, frame) for frame in poses]
    for target in targets:
        check_splat_output(target)
    avatar = _at_detail(avatar, options)
    credits = avatar.credits if options.credits else ()
    for frame, target in counted(zip(poses, targets), len(poses), "Exporting"):
        with crediting(options.output, credits, _written(options, frame)):
            export_splats(avatar, target, poses[frame], credits=False)


def _written(options: Namespace, last: int) -> range:
    """The numbers in the names of the files so far."""
    return range(options.frame or 0, last + 1) if is_sequence(options.output) else range(0)


def sheet(options: Namespace) -> None:
    pixels = len(options.seeds) * len(options.shots) * options.height**2
    if options.columns < 1 or options.height < _MIN_FIGURE_PIXELS or pixels > _MAX_SHEET_MEGAPIXELS * 1e6:
        sizes = f"figures at least {_MIN_FIGURE_PIXELS} pixels tall, and under {_MAX_SHEET_MEGAPIXELS} million pixels"
        raise ShellsplatError(f"a sheet needs a column, {sizes}")
    check_image_name(options.output)
    check_writable(options.output)
    model = load_model(options.model)
    credits = []

    def person(seed: int) -> Avatar:
        avatar = model.generate(seed)
        credits.extend(avatar.credits)
        return avatar

    avatars = map(person, counted(options.seeds, len(options.seeds), "Drawing"))
    picture = contact_sheet(avatars, options.shots, options.height, min(options.columns, len(options.seeds)))
    write_image(options.output, picture, BACKDROP)
    write_credits(options.output, credits if options.credits else ())


def demo(options: Namespace) -> None:
    for path in make_demo(options.output):
        print(path)
