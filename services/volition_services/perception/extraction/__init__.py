"""Text in observations: kept as episodes, and read by the model where a source has `extract`.

`readings` and `episodes` are parts of the core; `question`, `entities` and `runner` are slow work.
"""
