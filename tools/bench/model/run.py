"""The `model` command. PyTorch is imported only once the flags are known to be good."""

import importlib

from ...common.diagnostics import Diagnostics, UnavailableError, UsageError
from ...common.text import read_text
from ..outcome import Outcome
from ..report import folder
from .request import ModelRequest


def model(request: ModelRequest, diagnostics: Diagnostics) -> Outcome:
    if request.top_p and not request.text:
        raise UsageError("--top-p needs --text: which blocks matter depends on real words")
    if request.top_p and (request.compile or request.weights or request.llama_cpp):
        others = "--compile, --weights and --llama-cpp"
        raise UsageError(f"--top-p compares with our own dense attention; leave out {others}")
    text = read_text(request.text) if request.text else None
    try:
        measuring = importlib.import_module(".measure", __package__)
    except ImportError as error:
        raise UnavailableError(
            f"this needs PyTorch, transformers and Kernelworks' compiled extension in one "
            f"Python ({error}); install them with pip"
        ) from None
    folder.prepare(request.output)
    runs = measuring.measure(request, text)
    return folder.collect(runs, request.output, diagnostics)
