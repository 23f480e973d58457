"""The HTTP API and the console.

The gateway owns no state of any agent. It reads the store, writes to the intake, and asks the
services that own an agent for what only they can work out.
"""
