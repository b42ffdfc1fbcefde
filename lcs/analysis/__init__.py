"""Explanations, graphs and compaction. They compute, and draw nothing."""
