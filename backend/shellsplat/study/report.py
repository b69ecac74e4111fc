"""An analysis as text and as plots."""

from pathlib import Path
from typing import Any

import pandas as pd

from shellsplat.core.writing import writing

_COLORS = ("#c8553d", "#e3a23b", "#2f6690", "#4f8a5b", "#7a5c99")


def text(analysis: dict[str, Any]) -> str:
    def table(rows: list[dict[str, Any]]) -> str:
        return pd.DataFrame(rows).to_string(index=False, na_rep="", float_format="{:.5g}".format) if rows else "None"

    accuracy = pd.DataFrame(analysis["cells"]).pivot_table("accuracy", ["motion", "lod"], "pixels")
    sections = {
        f"Analysed: {analysis['participants']} participants. Left out as incomplete": table(analysis["incomplete"]),
        "Interrupted trials, which are left out of the scores": table(analysis["interrupted"]),
        "Accuracy": accuracy.to_string(float_format="{:.3f}".format),
        "Repeated-measures ANOVA; gg is with the Greenhouse-Geisser correction": table(analysis["effects"]),
        "Pairwise comparisons": table(analysis["comparisons"]),
        "Screen size": "Not recorded for enough participants",
        "Heights in pixels up to which each level passes for full detail": table(analysis["thresholds"]),
    }
    if screen := analysis["screen_size"]:
        test = {key: screen[key] for key in ("df1", "df2", "F", "p")}
        sections["Screen size"] = f"{table(screen['groups'])}\n{table([test])}"
    return "\n\n".join(f"{title}:\n{body}" for title, body in sections.items())


def write_plots(folder: Path, analysis: dict[str, Any]) -> None:
    """accuracy.png has bars by motion, and interaction.png a line for each level. Whiskers are standard errors."""
    from matplotlib.figure import Figure

    motions = pd.DataFrame(analysis["cells"]).groupby("motion")
    bars = Figure((5 * len(motions), 4), layout="constrained")
    lines = Figure((6, 4), layout="constrained")
    for axes, (motion, cells) in zip(bars.subplots(1, len(motions), squeeze=False)[0], motions):
        _plot(axes, cells, "bar", rot=0, width=0.8)
        axes.set_title(str(motion).capitalize(), parse_math=False)
    _plot(lines.subplots(), pd.DataFrame(analysis["lod_by_pixels"]), "line", marker="o")
    for name, figure in (("accuracy.png", bars), ("interaction.png", lines)):
        figure.legend(
            *figure.axes[0].get_legend_handles_labels(), loc="outside right upper", title="Gaussians", frameon=False
        )
        with writing(folder / name) as partial:
            figure.savefig(partial, dpi=150)


def _plot(axes: Any, cells: pd.DataFrame, kind: str, **style: Any) -> None:
    means, errors = (
        cells.pivot_table(name, "pixels", "lod").iloc[::-1].rename(index="{:g}%".format, columns="{:,.0f}".format)
        for name in ("accuracy", "standard_error")
    )
    means.plot(kind=kind, ax=axes, yerr=errors, capsize=2, color=list(_COLORS), legend=False, **style)
    axes.axhline(0.5, color="gray", linestyle=":", linewidth=1)
    axes.set_xticks(range(len(means)), means.index)
    axes.set(
        xlabel="Size on screen", ylabel="Accuracy (0.5 is guessing)", ylim=(0, 1.03), xlim=(-0.5, len(means) - 0.5)
    )
    axes.spines[["top", "right"]].set_visible(False)
