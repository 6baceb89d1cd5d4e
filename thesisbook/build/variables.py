"""The environment variables through which the command line steers a notebook's kernel."""

OUT = "THESISLIB_OUT"  # the folder for a chapter's results and exhibits
WORKDIR = "THESISLIB_WORKDIR"  # the folder in which the user gave the command
