"""Running the chapters, rendering them, and checking them against their stored outputs."""
