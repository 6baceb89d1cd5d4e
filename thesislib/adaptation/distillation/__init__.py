"""``DistillationClassifier``: a source teaches the target, through items that are seen in both.

Start with :mod:`~thesislib.adaptation.distillation.classifier`, which defines the terms.
"""
