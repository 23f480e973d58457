"""The one host loop, which runs any service's core durably. `log.py` holds its rules."""
