"""One self-contained page about a replay: beliefs over time, with goals and actions marked."""

from volition.replay.report.page import render

__all__ = ["render"]
