"""The scripts that make what ships in talweg_resources, and the pictures in docs."""
