"""The auction: matched rules bid, and the highest total wins."""
