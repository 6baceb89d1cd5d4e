"""``thesislib compare``: the report on a table of the user's own. The command is the stable API."""
