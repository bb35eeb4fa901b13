"""Opening files of earlier formats. No other code knows what those did differently."""
