"""Learning, live in the terminal."""
