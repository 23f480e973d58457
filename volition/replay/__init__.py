"""Runs recorded input through an agent on a virtual clock, and says what came of it."""
