"""Saved agents, rule files and exports."""
