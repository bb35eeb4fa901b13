"""Talweg's engine: build, train, save and use feed-forward networks. It imports no Qt."""
