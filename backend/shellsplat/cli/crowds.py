"""`shellsplat crowd`."""

from argparse import Namespace

from shellsplat.cli.progress import counted
from shellsplat.core.credits import write_credits
from shellsplat.core.errors import ShellsplatError
from shellsplat.core.sequences import is_sequence
from shellsplat.crowd.crowd import MOTIONS, plan, populate
from shellsplat.crowd.detail import Thresholds
from shellsplat.crowd.grounds import Grid
from shellsplat.crowd.shots import write_crowd
from shellsplat.crowd.templates import Templates
from shellsplat.formats import images, video
from shellsplat.motion.motion import check_frames
from shellsplat.rendering.camera import Camera
from shellsplat.rendering.devices import choose


def crowd(options: Namespace) -> None:
    # Everything that can be refused is, before minutes go into templates.
    if options.output.suffix.lower() not in (suffixes := video.SUFFIXES + images.SUFFIXES):
        raise ShellsplatError(f"cannot write {options.output}: its name must end in {', '.join(suffixes)}")
    several = video.is_video(options.output) or is_sequence(options.output)
    frames = range(
        options.start,
        options.start + check_frames((100 if several else 1) if options.frames is None else options.frames),
    )
    Camera.look_at((0, -1, 0), (0, 0, 0), options.size)
    look = {"quality": options.quality, "device": choose(options.device).name}
    look["thresholds"] = Thresholds.load(options.thresholds) if options.thresholds else Thresholds()
    layout = plan(options.count, options.seed, options.spacing, dict(options.motion) or MOTIONS, Grid())
    templates = Templates(min(options.templates, options.count), options.model)

    list(counted(templates, templates.count, "Preparing templates"))
    people = populate(layout, templates, options.seed)
    list(
        counted(
            write_crowd(options.output, people, frames, options.fps, options.size, **look), len(frames), "Rendering"
        )
    )
    if options.credits:
        write_credits(options.output, people.credits)
