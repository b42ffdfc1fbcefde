"""Playing and learning in an environment."""
