"""Pickles of the release at commit 3d2f944 look for the encoder in this module."""

from thesislib.learners.encoding.table import TableEncoder

__all__ = ["TableEncoder"]
