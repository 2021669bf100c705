"""Lets a driver script keep its `python -m` calls."""

from .cli import main

main()
