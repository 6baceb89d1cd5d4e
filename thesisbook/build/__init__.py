"""Running the chapters, rendering them, and checking them against their stored outputs.

The notebooks and the command line call this package. It is no part of the library's stable API.
"""
