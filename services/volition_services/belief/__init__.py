"""Belief owns revision, confidence, expiry, windows, derived beliefs and history.

It hears `Observed`. It says `Belief`, `Reading` and `Entity`, for what later services read.
"""
