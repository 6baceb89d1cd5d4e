"""`TableEncoder`: from a table of any columns to finite numbers, one column at a time.

Each column of X is first encoded by itself, as a quantity, as categories, or as both. A *quantity*
is a number, a date or a duration, and becomes one float. Then the outliers among all the outputs are
pulled in, and their missing values are filled.

- ``table`` is the transformer. It joins the columns' outputs, and takes a short cut for numbers.
- ``column`` decides how to encode one column.
- ``readers`` read quantities, from typed columns, Python objects or text.
- ``categories`` gives indicators to common values, and *class shares* to rare ones: how the classes
  of a value's training rows differ from those of the whole table. That is target encoding.
- ``bounds`` pulls in outliers and fills missing values, with statistics from ``quantiles``.
"""
