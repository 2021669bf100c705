import warnings

import pytest
import torch

from .. import _fallback


@pytest.fixture(autouse=True)
def no_unexpected_fallback(monkeypatch):
    torch.manual_seed(0)
    monkeypatch.setattr(_fallback, "_warned", set())
    with warnings.catch_warnings():
        warnings.filterwarnings("error", "kernelworks.nn")
        yield
