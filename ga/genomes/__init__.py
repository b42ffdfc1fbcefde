"""What a solution looks like."""
