"""The tables, figures and quoted numbers of each chapter, drawn from its results alone."""
