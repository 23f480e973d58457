"""The table of results, and its plot."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import median


def figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def header() -> None:
    print("| Measure | Median (least–most) | Ratio | Target |\n|---|---|---|---|", flush=True)


def row(
    measure: str,
    samples: Sequence[float],
    against: Sequence[float] = (),
    *,
    least: float | None = None,
    most: float | None = None,
) -> None:
    """A target bounds the ratio of the medians, or with nothing to compare, the median itself."""
    middle = median(samples)
    spread = f" ({figure(min(samples))}–{figure(max(samples))})" if len(samples) > 1 else ""
    judged, times = (middle / median(against), "×") if against else (middle, "")
    target = ""
    if least is not None:
        target = f"≥ {least:.3g}{times}: {'met' if judged >= least else '**missed**'}"
    if most is not None:
        target = f"≤ {most:.3g}{times}: {'met' if judged <= most else '**missed**'}"
    ratio = f"{figure(judged)}×" if against else ""
    print(f"| {measure} | {figure(middle)}{spread} | {ratio} | {target} |", flush=True)


def plot(rates: Mapping[str, Sequence[float]], path: Path) -> None:
    from matplotlib.figure import Figure

    names = sorted(rates, key=lambda name: median(rates[name]))
    middles = [median(rates[name]) for name in names]
    picture = Figure(figsize=(8, 0.42 * len(names) + 0.9), layout="constrained")
    axes = picture.subplots()
    axes.barh(names, middles, color=["#2f6fde" if "Volition" in n else "#9aa3af" for n in names])
    for place, name in enumerate(names):
        axes.plot([min(rates[name]), max(rates[name])], [place, place], color="#1f2937")
        label = figure(middles[place])
        axes.annotate(label, (max(rates[name]), place), (5, -3), textcoords="offset points")
    axes.set_xlabel("durable observations a second: median, and least to most")
    axes.margins(x=0.1)
    axes.spines[["top", "right"]].set_visible(False)
    picture.savefig(path, dpi=110)
