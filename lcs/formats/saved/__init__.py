"""The parts of a saved agent's file. `lcs.formats.saved.agents` puts them together."""
