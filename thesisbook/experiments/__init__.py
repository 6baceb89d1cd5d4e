"""What only the replication needs: each chapter's special experiments, and its claims.

A chapter's module has its name, less the number. This package follows the book, and is no part of
the library's stable API.
"""
