import pandas as pd
import pytest


@pytest.fixture
def save(tmp_path):
    """Write a data frame, text or bytes to a new file, and return its path."""

    def write(content, suffix=".csv", **options):
        if isinstance(content, pd.DataFrame):
            content = content.to_csv(index=False, **options)
        path = tmp_path / f"{len(list(tmp_path.iterdir()))}{suffix}"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write
