"""Goal owns activation, priority, conflicts, progress and the lifecycle.

It hears changed beliefs, observations, schedules, people's commands, and the intention service's
requests and reports. It says `GoalStarted`, `GoalSteered` and `GoalEnded`, and it alone publishes
a goal's status. Its slow work is the strategic review.
"""
