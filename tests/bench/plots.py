# SPDX-License-Identifier: GPL-2.0
"""The benchmark's pictures."""

from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine

from ..harness.system import LRUS
from .report import Contest, Result

COLOURS = {"stock": "#9e9e9e", "adaptive": "#d95f02"}


def throughput(contests: list[Contest], kernel: str, path: Path) -> None:
    """The hot tenants' requests, as a share of the oracle's."""
    figure = Figure(figsize=(9, 8.5), layout=ConstrainedLayoutEngine(rect=(0, 0.04, 1, 0.96)))
    for axes, lru in zip(figure.subplots(1, len(LRUS)), LRUS, strict=True):
        shown = [c for c in contests if (c.kernel, c.lru) == (kernel, lru)]
        shown = [c for c in shown if all(c.ratios(who, "oracle") for who in COLOURS)]
        for i, (who, colour) in enumerate(COLOURS.items()):
            shares = [100 * (c.ratio(who, "oracle") or 0) for c in shown]
            rows = [row + 0.4 * i - 0.2 for row in range(len(shown))]
            bars = axes.barh(rows, shares, 0.4, color=colour, label=who)
            axes.bar_label(bars, fmt="%.0f", padding=2, fontsize=8)
        axes.set_yticks(range(len(shown)), [c.scenario for c in shown])
        axes.invert_yaxis()
        axes.margins(x=0.1)
        axes.set(title=f"Linux {kernel}, {lru}", xlabel="hot tenants' requests, % of the oracle")
    figure.legend(*axes.get_legend_handles_labels(), ncols=2, loc="lower center", frameon=False)
    figure.savefig(path, dpi=100)


def history(result: Result, path: Path) -> None:
    """Heat and resident size of each tenant, second by second."""
    figure = Figure(figsize=(9, 5), layout="constrained")
    top, bottom = figure.subplots(2, sharex=True)
    for name, series in result.series.items():
        style = "-" if name in result.hot_tenants else "--"
        seconds = range(1, len(series["heat"]) + 1)
        top.plot(seconds, series["heat"], style, label=name)
        bottom.plot(seconds, series["resident_mb"], style)
    top.set(title=f"{result.scenario}, Linux {result.kernel}, {result.lru}", ylabel="heat")
    bottom.set(xlabel="guest seconds", ylabel="resident MB")
    top.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    figure.savefig(path, dpi=100)
