"""Following a run as it learns: the journal of a learner, read as events."""
