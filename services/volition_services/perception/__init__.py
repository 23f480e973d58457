"""Perception: the one reader of the intake.

It owns the list of agents, validation, duplicates, source mappings, cron and polling. It hears
whatever anybody sends, and says what it means as moments for the belief service.
"""
