"""How messages move: in one process, or over NATS. Subjects here lack the operator's prefix."""
