"""What the services say to each other. `frame.Frame` carries it, under a version number.

The events are plain slotted dataclasses, which Pydantic validates as parts of a frame: a core
makes several for each observation, and models would cost three times as much.
"""
