"""Effectors: from the settings that win the auctions to an action."""
