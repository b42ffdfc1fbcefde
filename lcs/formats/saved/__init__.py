"""The parts of a saved agent's file. `lcs.formats.storage` puts them together."""
