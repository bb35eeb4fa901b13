"""What would make a score mislead: leaks, drift, and rows that were seen before."""
