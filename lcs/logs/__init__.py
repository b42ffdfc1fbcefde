"""Learning from recorded steps: checking them, reading them from a table, and studying them."""
