"""Scores side by side: the spread over seeds, optimizer by architecture, and ranks over tasks."""

import math

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from harness.report.figures.canvas import Canvas, text_width
from harness.report.figures.curves import Array
from harness.report.figures.palette import MOST_DRAWN, Palette
from harness.report.figures.style import FAINT, GRID, INK, label_axis
from harness.report.stats.across import Overall
from harness.report.stats.comparisons import Comparison
from harness.report.stats.criterion import quantiles
from harness.report.text.wording import number, troubles

_ROW = 0.26


def draw_spread(comparison: Comparison, palette: Palette) -> Canvas | None:
    criterion = comparison.criterion
    methods = [entry for entry in comparison.entries if not entry.typical.is_baseline][:MOST_DRAWN]
    if not any(len(entry.runs) > 1 and math.isfinite(entry.merits[0]) for entry in methods):
        return None
    entries = [entry for entry in comparison.entries if entry in methods + comparison.baselines]
    low, high = _range_of_interest(np.concatenate([entry.merits for entry in entries]))
    notes = []
    for entry in entries:
        beyond = np.sum(np.isfinite(entry.merits) & (entry.merits < low))
        parts = (f"{beyond} off the scale" if beyond else "", troubles(entry.runs))
        notes.append(", ".join(filter(None, parts)))
    title = f"{comparison.title}: each run, the median and the quartiles"
    canvas, axes = _rows(title, [entry.label for entry in entries], notes)
    for row, entry in enumerate(entries):
        look, merits = palette[entry], entry.merits[entry.merits >= low]
        quartiles = criterion.sign * np.maximum(quantiles(entry.merits, [0.25, 0.75]), low)
        axes.plot(quartiles, [row, row], color=look.colour, lw=12, alpha=0.2, solid_capstyle="butt")
        rows = row + 0.2 * np.sin(2.4 * np.arange(len(merits)))  # apart, and the same every time
        axes.plot(criterion.sign * merits, rows, look.marker, color=look.colour, markersize=3.5)
        if entry.typical.is_baseline:
            axes.axvline(criterion.sign * entry.median_merit, linewidth=0.9, **look.line)
        elif entry.median_merit >= low:
            axes.plot(criterion.sign * entry.median_merit, row, "|", color=INK, markersize=13)
    axes.set_xlim(*sorted([criterion.sign * low, criterion.sign * high]))
    axes.set_xlabel(criterion.label_with_unit(comparison.example))
    return canvas


def draw_heat_map(comparison: Comparison) -> Canvas | None:
    cells = {(e.name.optimizer, e.name.model): e for e in comparison.contenders}
    cells = {key: entry for key, entry in cells.items() if entry.typical.optimizer}
    optimizers = list(dict.fromkeys(optimizer for optimizer, _ in cells))[:MOST_DRAWN]
    sizes = {model: (e.typical.model, e.typical.n_weights) for (_, model), e in cells.items()}
    models = sorted(list(sizes)[:12], key=sizes.__getitem__)
    merits = np.array([entry.median_merit for entry in cells.values()])
    crossed = len(cells) > len(sizes) > 1  # some architecture has several optimizers
    if not (crossed and np.isfinite(merits).any()):
        return None
    names = [model.replace(" (", "\n(") for model in models]
    cell = max(0.9, 0.15 + text_width(line for name in names for line in name.split("\n")))
    left, width, height = 0.3 + text_width(optimizers), cell * len(models), 0.32 * len(optimizers)
    quantity = comparison.criterion.label_with_unit(comparison.example)
    title = f"{comparison.title}: median {quantity}; darker is better"
    canvas = Canvas(title, max(left + width + 0.2, 6.5), height + 0.6)
    axes = canvas.panel(left, 0.1, width, height)
    low, high = _range_of_interest(merits)
    colours = np.ones((len(optimizers), len(models), 4))
    for (optimizer, model), entry in cells.items():
        if optimizer in optimizers and model in models:
            row, column = optimizers.index(optimizer), models.index(model)
            depth = max(0, (entry.median_merit - low) / (high - low))
            colours[row, column] = colormaps["Blues"](0.05 + 0.9 * depth)
            text = number(comparison.criterion.median(entry.runs))
            if math.isinf(entry.median_merit):
                text = entry.runs[len(entry.runs) // 2].status.replace("ok", text)
            ink = "white" if depth > 0.6 else INK
            axes.text(column, row, text, ha="center", va="center", color=ink, size=8.5)
    edges = [np.arange(len(labels) + 1) - 0.5 for labels in (models, optimizers)]
    axes.grid(visible=False)
    axes.pcolormesh(edges[0], edges[1], colours, edgecolor="white", linewidth=1)
    axes.set_xticks(range(len(models)), names)
    axes.set_yticks(range(len(optimizers)), optimizers)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    axes.invert_yaxis()
    return canvas


def draw_ranks(overall: Overall, palette: Palette) -> Canvas | None:
    ranks = dict(list(overall.mean_ranks.items())[:MOST_DRAWN])
    if len(ranks) < 2:
        return None
    leader = overall.contenders[0]
    words = {"better": "beaten by the leader", "not shown better": "not told apart from the leader"}
    notes = {d.second: words.get(d.outcome, "") for d in overall.among if d.first == leader}
    title = f"Across {overall.title}: mean rank by {overall.comparisons[0].criterion.label}"
    canvas, axes = _rows(title, list(ranks), [notes.get(label, "") for label in ranks])
    for row, (label, rank) in enumerate(ranks.items()):
        look = palette[label]
        axes.plot([1, rank], [row, row], color=GRID, linewidth=2)
        axes.plot(rank, row, look.marker, color=look.colour, markersize=7)
        axes.annotate(f"{rank:.2f}", (rank, row), (7, 0), textcoords="offset points", va="center")
    worst = max(2.0, *ranks.values())
    axes.set(xlim=(1 - 0.03 * worst, worst * 1.12), xlabel="mean rank (1 is the best)")
    axes.xaxis.set_major_locator(MaxNLocator(8, integer=True))
    axes.grid(visible=False, axis="y")
    return canvas


def _rows(title: str, labels: list[str], notes: list[str]) -> tuple[Canvas, Axes]:
    """A panel with a labelled row for each method, and a note at each row's end."""
    left, height = 0.3 + text_width(labels), _ROW * len(labels) + 0.1
    canvas = Canvas(title, left + 5.8 + text_width(notes, 8), height + 0.65)
    axes = canvas.panel(left, 0.1, 5.5, height)
    axes.set_yticks(range(len(labels)), labels)
    axes.set_ylim(len(labels) - 0.4, -0.6)
    label_axis(axes.xaxis, 7)
    for row, note in enumerate(notes):
        place = axes.get_yaxis_transform()
        axes.text(1.015, row, note, transform=place, va="center", size=8, color=FAINT)
    return canvas, axes


def _range_of_interest(merits: Array) -> tuple[float, float]:
    """From the best down to the worst that would not squeeze the better half into a sliver."""
    finite = merits[np.isfinite(merits)]
    best = finite.max()
    reach = max(12 * (best - np.median(finite)), 0.15 * abs(best))
    worst = finite[finite >= best - reach].min()
    margin = 0.04 * ((best - worst) or abs(best) or 1)
    return worst - margin, best + margin
