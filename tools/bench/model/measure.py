"""Checks a converted model against the stock one, then times them in turns."""

import functools
import inspect
import math
import platform
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import torch
import transformers

from ... import nn
from ...common.diagnostics import Location, ToolError, UnavailableError
from ...common.output import progress
from ...common.results import DENSE, OURS, Result, Run, Status, Value
from ...common.text import TextFile, readable_name
from .loading import load, prompt, prompt_and_sequel, twin
from .request import ModelRequest

_STOCK, _COMPILED, _LLAMA = "pytorch", "compiled", "llama.cpp"
# Four bits cost a small model a few tenths. A fault costs many times that.
_MOST_DIVERGENCE = 1.0


@dataclass
class _Pass:
    """Hears from `generate` after each step, and gives every model the same next token."""

    tokens: torch.Tensor
    times: list[float] = field(default_factory=lambda: [time.perf_counter()])
    outputs: list[torch.Tensor] = field(default_factory=list)

    def __call__(self, _so_far: torch.Tensor, scores: torch.Tensor) -> torch.Tensor:
        self.times.append(time.perf_counter())
        self.outputs.append(scores)
        forced = torch.full_like(scores, -math.inf)
        forced[:, self.tokens[0, len(self.outputs) % self.tokens.shape[1]]] = 0
        return forced

    def microseconds(self) -> dict[str, float]:
        start, first, *rest = self.times
        decode = {"decode": (rest[-1] - first) * 1e6 / len(rest)} if rest else {}
        return {"prefill": (first - start) * 1e6, **decode}


def measure(request: ModelRequest, text: TextFile | None) -> Iterator[Run]:
    """A run for each thread count."""
    stock = load(request.name, request.dtype)
    measure_one: Callable[..., list[Result]]
    if request.top_p and text:
        tokens, sequel = prompt_and_sequel(stock, request, text)
        measure_one = functools.partial(_sparse_prefills, stock, tokens, sequel, request)
    else:
        tokens = prompt(stock, request, text)
        measure_one = _contest(stock, tokens, request)
    machine = {
        "architecture": platform.machine(),
        "cpu_capability": torch.backends.cpu.get_cpu_capability(),
        "torch": str(torch.__version__),
        "transformers": transformers.__version__,
    }
    for threads in request.threads:
        torch.set_num_threads(threads)
        case: dict[str, Value] = {"model": readable_name(request.name), "dtype": request.dtype}
        case |= {"weights": request.weights} if request.weights else {}
        case |= {"tokens": tokens.shape[1], "threads": threads}
        with torch.no_grad():
            results = measure_one(case)
        yield Run(request.name, machine, results)


def _run(model: Any, tokens: torch.Tensor, new_tokens: int) -> _Pass:
    seen = _Pass(tokens)
    if not isinstance(model, torch.nn.Module):
        model.generate(tokens, new_tokens + 1, seen)
        return seen
    inputs = {"input_ids": tokens, "attention_mask": torch.ones_like(tokens)}
    if not model.can_generate():
        seen.outputs.append(model(**inputs)[0].float())
        seen.times.append(time.perf_counter())
        return seen
    model.generate(**inputs, max_new_tokens=new_tokens + 1, logits_processor=[seen])
    return seen


def _disagreements(
    sides: dict[str, Any], stock: Any, in_fp32: Any, tokens: torch.Tensor, new_tokens: int
) -> dict[str, str]:
    """Against the stock model in fp32, a side may err twice as much as stock in its dtype."""

    def outputs(model: Any) -> torch.Tensor:
        return torch.stack(_run(model, tokens, new_tokens).outputs)

    usual = outputs(stock)
    exact = usual if in_fp32 is stock else outputs(in_fp32)

    def error(found: torch.Tensor) -> float:
        return float((found - exact).norm() / exact.norm())

    allowed = 2 * error(usual) + 1e-4
    errors = {name: error(outputs(model)) for name, model in sides.items() if model is not stock}
    return {
        name: f"its outputs are off by {found:.2g} of their size, and {allowed:.2g} is allowed"
        for name, found in errors.items()
        if not found <= allowed
    }


def _in_turns(
    sides: dict[Any, Any], sample: Callable[[Any], _Pass], repetitions: int
) -> dict[Any, list[dict[str, float]]]:
    samples: dict[Any, list[dict[str, float]]] = {name: [] for name in sides}
    for name in progress([*sides] * repetitions, "model"):
        samples[name].append(sample(sides[name]).microseconds())
    return samples


def _contest(
    stock: Any, tokens: torch.Tensor, request: ModelRequest
) -> Callable[..., list[Result]]:
    """Makes and checks the sides once, for all the thread counts."""
    is_causal = stock.can_generate() and not stock.config.is_encoder_decoder
    if (request.weights or request.llama_cpp) and not is_causal:
        message = "--weights and --llama-cpp need a causal language model"
        raise ToolError(message, Location(request.name))
    try:
        sides = {OURS: nn.convert(twin(stock), weights=request.weights), _STOCK: stock}
    except ValueError as error:
        raise ToolError(str(error), Location(request.name)) from None
    if request.compile:
        sides[_COMPILED] = compiled = twin(stock)
        compiled.forward = torch.compile(compiled.forward, dynamic=True)
    if request.llama_cpp:
        try:
            from .llama import Llama
        except ImportError as error:
            raise UnavailableError(
                f"--llama-cpp needs llama-cpp-python and gguf: {error}"
            ) from None
        sides[_LLAMA] = Llama(stock, request.weights, tokens.shape[1] + request.new_tokens)
    # llama.cpp keeps its keys and values in fp16, whatever the weights are.
    rounded = [name for name in sides if name == _LLAMA or (name == OURS and request.weights)]
    with torch.no_grad():
        exact = stock if request.dtype == "fp32" else load(request.name, "fp32")
        others = {name: model for name, model in sides.items() if name not in rounded}
        wrong = _disagreements(others, stock, exact, tokens, request.new_tokens)
        divergences = _divergences({name: sides[name] for name in rounded}, exact, tokens)
    for name, found in divergences.items():
        if not found <= _MOST_DIVERGENCE:
            wrong[name] = f"its KL divergence from the model in fp32 is {found:.2g}"
    right = {name: model for name, model in sides.items() if name not in wrong}

    def timed(case: dict[str, Value]) -> list[Result]:
        samples = _in_turns(
            right, lambda m: _run(m, tokens, request.new_tokens), request.repetitions
        )
        return [
            Result(
                operation,
                name,
                case,
                tuple(round(sample[operation], 1) for sample in samples.get(name, ())),
                Status.INCORRECT if name in wrong else Status.PASSED,
                wrong.get(name, ""),
                backend="cpu",
                details={"kl_divergence": divergences[name]}
                if name in divergences and name not in wrong
                else {},
                is_peer=name != OURS,
            )
            for operation in samples[_STOCK][0]
            for name in sides
        ]

    return timed


def _divergences(sides: dict[str, Any], exact: Any, tokens: torch.Tensor) -> dict[str, float]:
    """The mean, over every position of the prompt."""

    def logs(model: Any) -> torch.Tensor:
        if isinstance(model, torch.nn.Module):
            return model(tokens).logits[0].float().log_softmax(-1)
        return model.logits(tokens[0].tolist(), rows=tokens.shape[1]).log_softmax(-1)

    true = logs(exact) if sides else torch.zeros(())
    return {
        name: float((true.exp() * (true - logs(m))).sum(-1).mean()) for name, m in sides.items()
    }


def _sparse_prefills(
    stock: Any,
    tokens: torch.Tensor,
    sequel: torch.Tensor,
    request: ModelRequest,
    case: dict[str, Value],
) -> list[Result]:
    if not stock.can_generate() or stock.config.is_encoder_decoder:
        raise ToolError("--top-p needs a causal language model", Location(request.name))
    sides = {top_p: nn.convert(twin(stock), top_p=top_p) for top_p in (None, *request.top_p)}
    exact = stock if request.dtype == "fp32" else load(request.name, "fp32")
    if reason := _disagreements({DENSE: sides[None]}, stock, exact, tokens, 0).get(DENSE):
        return [Result("sparse_prefill", OURS, case, (), Status.INCORRECT, reason, "cpu")]
    details = {}
    for top_p, model in sides.items():
        with _BlockCount() as blocks:
            perplexity = _perplexity(model, tokens, sequel)
        if top_p and not blocks.causal:
            cause = f"a prefill of {tokens.shape[1]} tokens stayed dense; give it a longer text"
            raise ToolError(cause, Location(request.name))
        sparsity = 1 - blocks.kept / blocks.causal if top_p else 0.0
        details[top_p] = {"achieved_sparsity": sparsity, "perplexity": perplexity}
    samples = _in_turns(sides, lambda model: _run(model, tokens, 0), request.repetitions)
    dense, scored = details[None]["perplexity"], {"scored_tokens": sequel.shape[1]}
    return [
        Result(
            "sparse_prefill",
            OURS if top_p else DENSE,
            case | ({"top_p": top_p} if top_p else {}),
            tuple(round(sample["prefill"], 1) for sample in samples[top_p]),
            backend="cpu",
            details=facts | {"perplexity_vs_dense": facts["perplexity"] / dense} | scored,
        )
        for top_p, facts in details.items()
    ]


def _perplexity(model: Any, tokens: torch.Tensor, sequel: torch.Tensor) -> float:
    """Of `sequel` alone. In the prefill, later tokens help to choose an earlier one's blocks."""
    prefill = model(tokens, use_cache=True)
    last, cache = prefill.logits[0, -1:].clone(), getattr(prefill, "past_key_values", None)
    if cache is None:
        raise ToolError("--top-p needs a model that caches its keys", Location(model.name_or_path))
    del prefill  # Its logits may take gigabytes.
    # transformers has renamed it.
    name = "cache" if "cache" in inspect.signature(model.forward).parameters else "past_key_values"
    rest = model(sequel, **{name: cache}, use_cache=True).logits[0, :-1]
    return math.exp(torch.nn.functional.cross_entropy(torch.cat([last, rest]).float(), sequel[0]))


class _BlockCount(torch.overrides.TorchFunctionMode):  # type: ignore[misc]
    """Counts the blocks that select_blocks keeps, and those that causal attention would compute."""

    kept = causal = 0

    def __torch_function__(
        self, function: Any, _types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        result = function(*args, **(kwargs or {}))
        if function is torch.ops.kernelworks.select_blocks:
            batch, heads, rows, columns = result.shape
            self.kept += int((result.int() < columns).sum())
            self.causal += batch * heads * int(torch.ones(rows, columns).tril(columns - rows).sum())
        return result
