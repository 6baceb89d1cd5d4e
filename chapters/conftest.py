from thesisbook.build.nbval_plugin import pytest_collection_modifyitems

__all__ = ["pytest_collection_modifyitems"]
