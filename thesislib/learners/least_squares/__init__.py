"""Kernel least squares, with a learnt metric and exact leave-one-out outputs.

This is the machinery of both ``KernelLeastSquares`` and ``KernelECOCClassifier``. It is all NumPy
and LAPACK, so nothing waits for a compiler.

The steps of a fit
------------------
A ``TableEncoder`` first turns the user's table into finite numbers. Then:

1. ``distinct`` merges equal rows, and shuffles them. So "the first n rows" are a random sample.
2. ``features`` turns the rows into dense z-scores.
3. ``metric`` learns to map the z-scores to points.
4. ``cells`` divides the points into cells, if they are too many for one kernel matrix.
5. ``regression`` chooses the ridge, and fits each column of the code in each cell. ``kernels`` has
   its linear algebra.

``learner`` runs these steps as an estimator. ``migration`` and ``encoding`` serve old pickles.

Terms
-----
metric
    A map that stretches, and may combine, the z-scores. It makes the directions that tell the
    classes apart count most in a distance.
point
    A row after that map. Kernels measure distances between points.
cell
    The region of space that is nearest to one centre. Each cell has a model of its own.
column
    One binary problem of a code. Its *signs* are the rows' targets: -1, +1, or 0 to skip the row.
output
    The fitted function of a column at a point. It aims at the sign, and is not yet log-odds.
ridge
    The penalty that keeps the fit from following noise. It is added to the kernel matrix's diagonal.
slack
    One minus a training row's leverage, which is how far its output follows its own target. The
    row's residual over its slack is the residual that it would have had if it had been left out.
"""
