"""``OnlineECOCClassifier``: rows and classes may arrive and leave, and sums stand in for rows.

The idea
--------
Each row x is turned into random features φ(x), and each column of the code is a ridge regression on
those. Such a regression needs no rows, but only three sums for each class k: the number of its rows
n_k, their total s_k = Σ φ(x), and their Gram matrix G_k = Σ φ(x) φ(x)ᵀ. With μ for the mean of all
features and m_k for the code's row of class k, the coefficients W of all columns solve

    (Σ G_k - n μ μᵀ + ridge I) W = Σ (s_k - n_k μ) m_kᵀ.

So learning adds to the sums, forgetting subtracts from them, decay shrinks them, and merging adds
those of two models. The code appears on the right alone, and can change with the classes.

The map
-------
Start with ``classifier``, the estimator. It checks each call, and derives a new memory from the old.

What is kept of the rows:

- ``features``: the *feature map* φ, with a centre and a scale for each input feature.
- ``memory``: the first rows as they are, until they can scale the map, and then sums by class.
- ``sums``: the sums of one class, and the arithmetic on them.
- ``hashes``: a hash of each row, to recognise copies and rows that were never learnt.

What is worked out from that, on the first prediction after a change:

- ``solution``: the code, the coefficients and the decoder.
- ``ridge``: the regression, and the choice of its penalty.
- ``calibration``: the temperature of the probabilities.

What is seldom needed:

- ``rescaling``: widening a map that the stream has outgrown, and *carrying* the sums over to it.
  This is the only approximate update.
- ``spread``: the moments of the input features, from which re-scaling draws synthetic rows.
- ``migration``: opening the pickles of the release at commit 3d2f944.

Two rules hold throughout. A memory and all that it contains is immutable, so a call that fails leaves
the model as it was. And these classes end up in users' pickles, so their modules, names and fields
must stay as they are.
"""
