"""Events: the runs of a series past a threshold, and the regions of a map that are flagged or past one."""
