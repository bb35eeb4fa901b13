"""Where cards stand and where wires run, on the canvas and in a diagram."""
