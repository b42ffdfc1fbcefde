"""The default plan: `default` chooses the methods, `turns` runs them, and the rest are the methods."""
