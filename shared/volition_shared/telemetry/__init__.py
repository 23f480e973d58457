"""Logs, metrics and traces. Hosts report what was committed; no core knows of any of it."""
