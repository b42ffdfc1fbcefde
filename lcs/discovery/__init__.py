"""Rule discovery: the GA breeds rules, and the tax removes them."""
