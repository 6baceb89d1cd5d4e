"""Appendix B: unstated choices that would explain where we miss the published numbers."""
