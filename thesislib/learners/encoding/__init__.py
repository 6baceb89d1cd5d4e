"""`TableEncoder`: from a table of any columns to finite numbers, one column at a time."""
