"""The command that shows how a motion's bones are matched."""

from argparse import Namespace

from shellsplat.loading import map_bones
from shellsplat.motion.bone_map import listed


def bones(options: Namespace) -> None:
    found = map_bones(options.motion, options.bones)
    if options.output:
        found.save(options.output)
    for joint, bone in found.joints.items():
        print(f"{joint:16}{bone}")
    print(f"Unmapped bones: {', '.join(found.unmapped) or 'none'}")
    if found.unsure:
        print(f"Unsure: {listed(found.unsure)}")
    if found.missing:
        print(f"Still needed: {listed(found.missing)}")
