"""The simulated worlds: their state, tools, tasks and data."""
