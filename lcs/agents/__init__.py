"""The agents that users hold."""
