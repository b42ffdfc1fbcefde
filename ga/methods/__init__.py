"""The methods that take turns in the default search."""
