"""The built-in sets: generated, drawn, bundled and downloaded."""
