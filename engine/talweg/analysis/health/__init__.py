"""How training is going: layer statistics, curvature and plateaus."""
