"""The replication: experiments, the pages that show them, and the command line.

The chapters call this package. It follows the book, and is no part of the library's stable API.
"""
