"""``thesislib compare``: the report on a table of the user's own."""
