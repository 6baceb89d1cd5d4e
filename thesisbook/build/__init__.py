"""Running the chapters, checking them against their stored outputs, and rendering the book.

A chapter's *stored* outputs are its notebook in ``chapters/`` and its results in ``data/results/``.
They come from the *full protocol*, the experiment as it was published, which the defaults of the
chapter's parameters give. The *quick profile* is a shorter run, whose results are in ``data/quick/``.

Start reading at ``reproduce`` and ``render``, which are the two commands, or at ``run``, which is
what a notebook calls. This package is no part of the library's stable API.
"""
