"""Settings for a test that goes through every conformal method."""


def mode(method: str, n_folds: int = 3) -> dict[str, object]:
    """The arguments for that method. "split" has no folds, and refuses a number of them."""
    return {"method": method} if method == "split" else {"method": method, "cv": n_folds}
