"""`KernelECOCClassifier`, the model that we recommend: a mixture of two kernel models and a linear one.

The files
---------
- ``classifier`` is the estimator. It encodes the table, merges equal rows, and answers queries.
- ``parts`` fits each part, scores it on the validation rows, and finds the shares.
- ``linear`` is the linear part. The kernel parts come from ``thesislib.learners.least_squares``.
- ``calibration`` fits the links.

Terms
-----
part
    One model of the mixture: "matern", "manhattan" or "linear". It gives an *output* for each class.
link
    The map from a part's outputs to probabilities.
share
    The weight of a part's probabilities in the mixture.
validation rows
    Up to 3,000 of the training rows. Each part gives them *held-out* outputs, from a fit without
    the row. The links and the shares are learnt from those. The final parts train on all rows.
metric, point
    A kernel part learns a *metric*, which maps z-scores to the *points* that its kernel compares.
"""
