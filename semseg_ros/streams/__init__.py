"""State over time, between input messages and output messages. The node and bags share it."""
