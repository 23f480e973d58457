"""Intention owns plan choice, step cursors, waits, approvals and limits.

It hears goals start, change and end, and the answers to what its steps asked. It says `Outcome`,
reports to the goal service through the intake, and publishes intentions, actions and approvals.
Its slow work is carrying actions out, and improvising plans.
"""
