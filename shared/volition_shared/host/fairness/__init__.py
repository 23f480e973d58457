"""Sharing a lane's time, so that one agent's or one tenant's work holds up no other."""
