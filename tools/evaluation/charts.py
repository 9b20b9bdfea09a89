"""The three kinds of plot, as PNG bytes. Nothing else knows matplotlib."""

import io
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from matplotlib import figure, patches, rcParams, ticker  # type: ignore[import-untyped]
from PIL import Image  # type: ignore[import-untyped]

from .spread import Spread

# Okabe and Ito's colours, which colour-blind readers can tell apart.
BLUE, ORANGE, GREEN, PINK, SKY, RED = (
    "#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00"
)  # fmt: skip
GREY = "#8c8c8c"
PALETTE = (BLUE, ORANGE, GREEN, PINK, SKY, RED, "#000000", "#7f3c8d")
WIDTH_INCHES, DPI = 10, 110

rcParams.update(
    {
        "font.size": 9,
        "axes.titlesize": 9.5,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.axisbelow": True,
        "grid.color": "#e6e6e6",
        "legend.frameon": False,
    }
)


@dataclass(frozen=True)
class Line:
    label: str
    points: Sequence[tuple[float, float]]
    colour: str
    dashed: bool = False
    marked: bool = True


@dataclass(frozen=True)
class Axis:
    label: str
    log: bool = False
    ticks: Sequence[float] = ()


@dataclass(frozen=True)
class Category:
    """One row of bars or boxes."""

    label: str
    colour: str
    is_baseline: bool = False


def short(value: float) -> str:
    """Three significant digits or more, and never an exponent."""
    if not math.isfinite(value):
        return "–"
    decimals = 2 - math.floor(math.log10(abs(value))) if value else 0
    return f"{value:,.{max(0, decimals)}f}"


def _canvas(title: str, height: float, legend: Mapping[str, Any]) -> Any:
    """With a strip at the top for the title and the legend."""
    canvas = figure.Figure(figsize=(WIDTH_INCHES, height + 0.6), dpi=DPI, layout="constrained")
    top = height / (height + (0.6 if legend else 0.35))
    canvas.get_layout_engine().set(rect=(0, 0, 1, top))
    canvas.text(0.008, 1 - 0.08 / height, title, va="top", fontsize=12, fontweight="bold")
    if legend:
        place = {"loc": "lower left", "bbox_to_anchor": (0.005, top), "borderaxespad": 0.1}
        canvas.legend(legend.values(), legend.keys(), ncol=len(legend), **place)
    return canvas


def _png(canvas: Any) -> bytes:
    """A palette makes the file a third of the size."""
    drawn, packed = io.BytesIO(), io.BytesIO()
    canvas.savefig(drawn, format="png", pil_kwargs={"compress_level": 1})
    Image.open(drawn).convert("RGB").quantize(256, Image.MAXCOVERAGE, dither=0).save(packed, "png")
    return packed.getvalue()


def _scale(axes: Any, which: str, axis: Axis) -> None:
    ruler = getattr(axes, f"{which}axis")
    if axis.log:
        axes.set(**{f"{which}scale": "log"})
        low, high = ruler.get_view_interval()
        steps = (1,) if high > 1000 * low else (1, 3) if high > 20 * low else (1, 2, 5)
        ruler.set_major_locator(ticker.LogLocator(subs=steps))
        if high < 3 * low:
            ruler.set_major_locator(ticker.MaxNLocator(3))
        ruler.set_minor_locator(ticker.NullLocator())
    else:
        ruler.set_major_locator(ticker.MaxNLocator(4, steps=(1, 2, 5, 10)))
        axes.set(**{f"{which}lim": (0, max(0, ruler.get_view_interval()[1]) or 1)})
    if axis.ticks:
        ruler.set_major_locator(ticker.FixedLocator(axis.ticks))
    ruler.set_major_formatter(ticker.FuncFormatter(lambda value, _: f"{value:,.10g}"))


def _rows(
    title: str, rows: Sequence[Category], panels: int, key: Mapping[str, str], share: bool
) -> tuple[Any, Any]:
    used = {row.colour for row in rows}
    legend = {name: patches.Patch(color=colour) for name, colour in key.items() if colour in used}
    canvas = _canvas(title, 0.8 + 0.22 * len(rows), legend)
    grid = canvas.subplots(1, panels, sharex=share, squeeze=False)[0]
    for axes in grid:
        axes.set(yticks=[], ylim=(len(rows) - 0.4, -0.6))
        axes.grid(axis="x")
    grid[0].set_yticks(range(len(rows)), [row.label for row in rows])
    grid[0].tick_params(axis="y", length=0)
    return canvas, grid


def _draw_bars(axes: Any, rows: Sequence[Category], values: Sequence[float | str | Spread]) -> None:
    """A spread is a bar to its median, and a line from its lowest round to its highest."""
    medians = [value.median if isinstance(value, Spread) else value for value in values]
    ends = [value.high if isinstance(value, Spread) else value for value in values]
    pairs = list(zip(rows, medians, strict=True))
    numbers = [
        (r, v)
        for r, v in zip(rows, ends, strict=True)
        if not isinstance(v, str) and math.isfinite(v)
    ]
    longest = max((v for r, v in numbers if not r.is_baseline), default=0)
    # A baseline far beyond the rest would flatten them, so its bar is cut short.
    limit = max((v for _, v in numbers if v <= 2 * longest or not longest), default=0) or 1
    for place, (row, value) in enumerate(pairs):
        if isinstance(value, str) or not math.isfinite(value):
            text = value if isinstance(value, str) else "not measured"
            axes.text(0.02 * limit, place, text, va="center", color=GREY, size=8, style="italic")
        elif value > limit:
            axes.barh(place, 1.2 * limit, 0.72, color=row.colour)
            text = f"{short(value)} (off the scale)"
            axes.text(1.18 * limit, place, text, va="center", ha="right", color="white", size=8)
        else:
            axes.barh(place, value, 0.72, color=row.colour)
            text = f"{value:,}" if isinstance(value, int) else short(value)
            end = value
            if isinstance(spread := values[place], Spread):
                end = min(spread.high, limit)
                axes.plot((spread.low, end), (place, place), color="black", linewidth=1)
            axes.text(end + 0.015 * limit, place, text, va="center", size=8)
    _scale(axes, "x", Axis(""))
    axes.set_xlim(0, 1.2 * limit)


def bars(
    title: str,
    rows: Sequence[Category],
    panels: Mapping[str, Sequence[float | str | Spread]],
    unit: str,
    key: Mapping[str, str],
) -> bytes:
    """Panels side by side, with a value for each row, or words in its place."""
    canvas, grid = _rows(title, rows, len(panels), key, share=False)
    for axes, (name, values) in zip(grid, panels.items(), strict=True):
        axes.set(title=name, xlabel=unit)
        _draw_bars(axes, rows, values)
    return _png(canvas)


def boxes(
    title: str,
    rows: Sequence[Category],
    panels: Mapping[str, Sequence[Sequence[float]]],
    axis: Axis,
    key: Mapping[str, str],
) -> bytes:
    """Boxes span the quartiles, and whiskers the 5th to the 95th percentile."""
    canvas, grid = _rows(title, rows, len(panels), key, share=True)
    style = {"widths": 0.65, "whis": (5, 95), "showfliers": False, "showcaps": False}
    style |= {"vert": False, "patch_artist": True, "manage_ticks": False}
    for axes, (name, samples) in zip(grid, panels.items(), strict=True):
        drawn = axes.boxplot(samples, positions=range(len(rows)), **style)
        for box, median, row in zip(drawn["boxes"], drawn["medians"], rows, strict=True):
            box.set(color=row.colour)
            median.set(color="black")
        for whisker in drawn["whiskers"]:
            whisker.set(color=GREY)
        axes.set_title(name)
        axes.tick_params(axis="x", labelrotation=90)
    _scale(grid[0], "x", axis)
    grid[len(grid) // 2].set_xlabel(axis.label)
    return _png(canvas)


def _draw_line(axes: Any, line: Line, roomy: bool) -> Any:
    xs, ys = zip(*line.points, strict=True)
    style = {"linestyle": "--", "linewidth": 1.1} if line.dashed else {"linewidth": 1.5}
    marks = {"marker": "o" if line.marked else "", "markersize": 4 if roomy else 2.5}
    return axes.plot(xs, ys, label=line.label, color=line.colour, **style, **marks)[0]


def lines(
    title: str, panels: Mapping[str, Sequence[Line]], x: Axis, y: Axis, local_keys: bool = False
) -> bytes:
    """Small multiples on the same scales, with one legend or with one in each panel."""
    widths = (4,) if local_keys else (5, 4, 3)  # The one that leaves the fewest gaps.
    across = min(len(panels), min(widths, key=lambda width: -len(panels) % width))
    down = math.ceil(len(panels) / across)
    examples = {line.label: line for each in panels.values() for line in each if line.points}
    spare = figure.Figure().subplots()
    legend = {label: _draw_line(spare, line, False) for label, line in examples.items()}
    height = 3.2 if down == 1 else 0.4 + (2.1 if local_keys else 1.65) * down
    canvas = _canvas(title, height, {} if local_keys else legend)
    grid = list(canvas.subplots(down, across, sharex=True, sharey=True, squeeze=False).flat)
    for axes in grid[len(panels) :]:
        axes.remove()
    for place, (name, each) in enumerate(panels.items()):
        axes = grid[place]
        drawn = [_draw_line(axes, line, down == 1) for line in each if line.points]
        axes.set_title(name)
        axes.grid()
        if place + across >= len(panels):
            axes.tick_params(labelbottom=True)
            axes.set_xlabel(x.label)
        if local_keys and drawn:
            axes.legend(fontsize=7.5, handlelength=1.6, labelspacing=0.15, borderaxespad=0.1)
    _scale(grid[0], "x", x)
    _scale(grid[0], "y", y)
    if down == 1:
        grid[0].set_ylabel(y.label)
    else:
        canvas.supylabel(y.label, fontsize=9)
    return _png(canvas)
