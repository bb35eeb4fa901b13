"""What the panels show. Everything here reads snapshots, so looking never changes a run."""
