"""Files that the generator shares with the C++ of kernels/backends."""

from pathlib import Path


def backend_file(path: str) -> Path:
    """A wheel carries these inside the package; a checkout has them beside it."""
    package = Path(__file__).parents[2]
    root = package if package.name == "kernelworks" else package.parent
    return root / "kernels/backends" / path
