"""The analyses behind the panels. They read only snapshots, so they never change a run."""
