"""The node editor. It mirrors the document's graph, and proposes new graphs to it."""
