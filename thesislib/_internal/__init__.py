"""What the library's packages share. Nothing here is public, and no pickle names it."""
