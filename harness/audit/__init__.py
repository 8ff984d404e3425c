"""Says how far a run, a task set or a domain can be believed and compared."""
