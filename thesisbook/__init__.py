"""What only the book needs: its build, its experiments and its exhibits."""
