"""Measures the three styles, and plots them: `python measure.py tileworld.png`."""

import statistics
import sys

import matplotlib.pyplot as plt
from world import STYLES, run

RATES = (1, 5, 10, 20, 40, 80)
PLANNING = {"cheap": 0, "costly": 4}
SEEDS = range(5)
HOLES = 40
"""About this many open in each run, so a slower world is watched for longer."""


def main(picture: str) -> None:
    figure, panels = plt.subplots(1, 2, figsize=(10, 4), sharey=True, layout="constrained")
    print("| Planning | Agent |", " | ".join(map(str, RATES)), "|")
    print("|---" * (len(RATES) + 2) + "|")
    for panel, (cost, planning) in zip(panels, PLANNING.items(), strict=True):
        for style, marker in zip(STYLES, "so^", strict=True):
            means, errors = [], []
            for rate in RATES:
                seconds = max(HOLES * 150 // rate, 300)
                scores = [run(style, rate, planning, seconds, s).effectiveness for s in SEEDS]
                means.append(statistics.mean(scores))
                errors.append(statistics.stdev(scores) / len(scores) ** 0.5)
            panel.errorbar(RATES, means, errors, marker=marker, capsize=3, label=style)
            print(f"| {planning} s | {style} |", " | ".join(f"{m:.2f}" for m in means), "|")
            print(f"largest standard error {max(errors):.3f}", file=sys.stderr)
        panel.set(
            title=f"{cost.capitalize()} planning ({planning} s)", xscale="log", ylim=(0, 1.04)
        )
        panel.set_xticks(RATES, map(str, RATES))
        panel.set_xlabel("Rate of change (world seconds in each second of the agent's)")
        panel.grid(alpha=0.3)
    panels[0].set_ylabel("Effectiveness (share of holes filled)")
    panels[0].legend()
    figure.savefig(picture, dpi=110)


if __name__ == "__main__":
    main(sys.argv[1] if len(sys.argv) > 1 else "tileworld.png")
