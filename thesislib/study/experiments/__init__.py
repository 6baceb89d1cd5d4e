"""The experiments: one module per chapter, each returning tidy tables of numbers."""
