"""Tools that run any model to see, sample or change its dropout."""
