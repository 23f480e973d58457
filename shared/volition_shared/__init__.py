"""What the services share: expressions, the host loop, bus, store, model client, settings."""
