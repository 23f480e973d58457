"""Volition beside its peers, on one machine in one go: `make bench`."""
