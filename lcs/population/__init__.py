"""The rules, and the index that matches them."""
