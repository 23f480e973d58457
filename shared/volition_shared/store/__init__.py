"""Durable state: one protocol, kept in memory, in SQLite or in MongoDB."""
