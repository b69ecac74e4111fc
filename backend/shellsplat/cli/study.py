"""`shellsplat study`."""

import json
from argparse import Namespace
from importlib.util import find_spec

from shellsplat.cli.progress import counted
from shellsplat.core.errors import ShellsplatError


def build(options: Namespace) -> None:
    from shellsplat.loading import load_avatar, load_model
    from shellsplat.study.build import CLIPS, build_study

    avatar = load_avatar(options.avatar) if options.avatar else load_model(options.model).generate(options.seed)
    list(counted(build_study(options.output, avatar, options.seconds), CLIPS, "Rendering"))
    print(f"Publish {options.output / 'site'}, and keep {options.output / 'key.csv'} to yourself")


def analyze(options: Namespace) -> None:
    if not (find_spec("pandas") and find_spec("matplotlib")):
        raise ShellsplatError('the analysis needs the study extra: run pip install ".[study]" in the checkout')
    from shellsplat.study import analysis, report
    from shellsplat.study.responses import read_responses

    results = analysis.analyze(read_responses(options.responses, options.key))
    if options.output:
        source = f"{results['participants']} participants"
        analysis.thresholds_of(results).save(options.output / "thresholds.json", source)
        report.write_plots(options.output, results)
    print(json.dumps(results, indent=1) if options.json else report.text(results))
