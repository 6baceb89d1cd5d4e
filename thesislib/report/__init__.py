"""``thesislib compare``: the report on a table of the user's own. The command is the stable API.

``command`` reads the file, calls ``comparison.compare``, and writes the ``page`` and the saved model.
A comparison has these steps:

1. ``sample`` thins a large table. ``folds`` splits it, and ``dependence`` checks that those folds do
   not let a model profit from copies or neighbouring rows.
2. ``held_out`` cross-validates and calibrates the ``candidates``, and any ``source`` is tried.
3. ``ranking`` scores them and recommends one. ``tables`` and ``features`` describe it.
"""
