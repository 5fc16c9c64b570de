import pytest


@pytest.fixture
def save(tmp_path):
    """Writes a file whose name says nothing about its format."""

    def write(content, encoding="utf-8"):
        path = tmp_path / "bars"
        path.write_bytes(content if isinstance(content, bytes) else content.encode(encoding))
        return path

    return write
