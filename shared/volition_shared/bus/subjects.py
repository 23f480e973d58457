"""The first token of each subject, which says what a message is."""

OBSERVATION = "obs"
RESULT = "result"
"""These two are the only ones to which a tenant may publish."""
OBSERVE = "observe"
"""A letter with observations that came through the API."""
LETTER = "letter"
"""A letter with a command, or with the result of a job."""
FEEDBACK = "feedback"
TICK = "tick"
REWIND = f"{TICK}.rewind"
"""A whole subject: the request to set the clock back to the time at which it was stored."""
PROBE = f"{TICK}.probe"
"""Another: it means nothing, and every reader of the intake gets it."""
PART = "part"
"""NATS puts this, the number of partitions and a partition before a subject that names an agent."""
INTAKE = (OBSERVATION, RESULT, OBSERVE, LETTER, FEEDBACK, TICK)

DECISION = "decision"
RING = "ring"
RESYNC = "hail"
ASK = "ask"

SENT_AGAIN = (FEEDBACK, TICK)
"""Their senders repeat these until they are heard, so they need not outlive a crash."""
OVERHEARD = (OBSERVATION, OBSERVE)
"""What a shadow takes from the live system's intake."""
