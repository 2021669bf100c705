import sys
from pathlib import Path

import pytest
from matplotlib.figure import Figure

from ...common.tests.plugin import run_command, run_python
from ..cli import main
from ..report import figures
from .support import attention, data_lines, document, gemm, line, log, look, row


def labels(axes):
    return [item.get_label() for item in data_lines(axes)]


def test_the_usual_look(drawn):
    blocks = ("1024x1024", "256x128", "512x256", "128x512", "128x128")
    axes = drawn(log(*(each for block in blocks for each in line(block=block))))
    found = [
        (item.get_label(), item.get_color(), item.get_linestyle()) for item in data_lines(axes)
    ]
    assert found == [
        ("block_shape=(128,128)", "#d62728", "-"),
        ("block_shape=(256,128)", "#d62728", "--"),
        ("block_shape=(512,256)", "#ff7f0e", "-."),
        ("block_shape=(128,512)", "#2ca02c", "-"),
        ("block_shape=(1024,1024)", "#1f77b4", ":"),
    ]
    assert axes.get_title().endswith("speedup vs sparsity\nBNSD=(1,3,4096,64)")
    assert data_lines(axes)[0].get_xydata().tolist() == [[0, 0.8], [0.5, 2], [0.9, 8]]


def test_the_ideal_curve(drawn):
    (ideal,) = (each for each in drawn(log(*line())).get_lines() if "ideal" in each.get_label())
    assert ideal.get_xydata()[[0, 100, -1], 1] == pytest.approx([1, 1 / 0.55, 10])
    assert len(drawn(log(*line()), "--no-ideal").get_legend().get_texts()) == 1


def test_markers_follow_the_sequence_length(drawn):
    axes = drawn(log(*line(s=9000), *line(s=100, b=2)))
    assert [item.get_marker() for item in data_lines(axes)] == ["o", "s"]
    assert labels(axes)[0] == "BNSD=(2,3,100,64), block_shape=(128,128)"


@pytest.mark.parametrize("flags", [[], ["--colorblind"]])
def test_every_line_is_distinct(drawn, flags):
    shapes = [{"s": 100 * n} for n in range(1, 15)] + [{"h": 8}, {"b": 2}, {"d": 32}, {"s_kv": 7}]
    shapes += [{"block": f"{side}x128"} for side in range(32, 300, 32)]
    shapes += [{"block": f"128x{side}"} for side in range(32, 300, 32)]
    text = log(*(each for shape in shapes for each in line(**shape)))
    axes = drawn(text + log(*line(), banner="DTYPE=torch.float16"), *flags)
    assert len(set(map(look, data_lines(axes)))) == len(set(labels(axes))) == len(shapes) + 1


def test_labels_say_what_differs(drawn):
    Path("a.log").write_text(log(*line(), *line(frame="(1,1,1,1)")))
    assert labels(drawn(log(*line(), *line()), "a.log", "-")) == [
        "block_shape=(128,128), a.log, frame=-",
        "block_shape=(128,128), a.log, frame=(1,1,1,1)",
        "block_shape=(128,128), <stdin>, run 1",
        "block_shape=(128,128), <stdin>, run 2",
    ]


def test_colorblind_has_no_red_against_green(drawn):
    lines = data_lines(drawn(log(*line(), *line(block="128x512")), "--colorblind"))
    assert [(item.get_color(), item.get_marker()) for item in lines] == [
        ("#d55e00", "o"),
        ("#000000", "^"),
    ]


def test_latency(drawn):
    axes = drawn(log(row(0.5, 70.0)), "--latency")
    assert axes.get_ylabel() == "latency (µs)"
    assert [item.get_xydata().tolist() for item in axes.get_lines()] == [[[0.5, 70]]]


def test_gemm_shows_each_implementations_fastest_kernel(drawn):
    results = gemm([20], implementation="openblas"), gemm([16]), gemm([10], kernel="tile_b")
    assert [bar.get_width() for bar in drawn(document(*results)).patches] == [64, 32]


def test_a_picture_past_the_limit_is_refused(bench):
    text = log(*(each for s in range(100, 190) for each in line(s=s)))
    result = bench("plot", "--dpi=1200", stdin=text)
    assert (result.status, "limit of 400,000,000 pixels" in result.err) == (1, True)


def test_the_real_path_is_reported(bench):
    result = bench("plot", "-o", "out", "--dpi", "20", "--title", r"$\oops$", stdin=log(*line()))
    assert (result.status, result.out, result.err) == (0, "", "wrote out.png (1 lines, 3 rows)\n")
    header = Path("out.png").read_bytes()[:24]
    assert (header[1:4], int.from_bytes(header[16:20], "big"), header[23]) == (b"PNG", 240, 140)


def test_a_wrong_row_fails_the_command_but_the_rest_is_drawn(bench):
    result = bench("plot", "--dpi=10", stdin=log(*line(), row(0.7, 1.0, equal="no")))
    assert result.status == 1
    assert "wrote benchmark.png (1 lines, 3 rows)" in result.err


@pytest.mark.parametrize(
    ("flags", "status", "message"),
    [
        (["--dpi", "0"], 2, "--dpi"),
        (["-o", "missing/out.png"], 1, "missing: error: no such folder"),
        (["-o", "."], 1, "is a folder"),
        (["-o", "out.sgv"], 2, "did you mean 'svg'"),
        (["--baseline", "slef"], 2, "did you mean 'self'"),
        (["--baseline", "sdpa"], 1, "a time of sdpa"),
        (["--operation", "gemm"], 1, "no GEMM result"),
        (["absent.log"], 1, "absent.log: error: cannot read it"),
    ],
)
def test_mistakes_get_one_line_and_no_file(bench, flags, status, message):
    result = bench("plot", *flags, stdin=log(*line()))
    assert (result.status, result.err.count("\n")) == (status, 1)
    assert message in result.err
    assert not list(Path().iterdir())


def test_another_process_writes_the_same_bytes(bench):
    Path("a.log").write_text(log(*line(), *line(h=5)))
    assert bench("plot", "a.log", "-o", "1.svg").status == 0
    Path("matplotlibrc").write_text("font.size: 30\n")
    env = {"PYTHONHASHSEED": "5", "LC_ALL": "C"}
    assert run_command(main, "plot", "a.log", "-o", "2.svg", env=env).status == 0
    assert Path("1.svg").read_bytes() == Path("2.svg").read_bytes()


def test_model_says_what_it_needs(bench, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    monkeypatch.delitem(sys.modules, main.__module__.replace("cli", "model.measure"), raising=False)
    result = bench("model", "gpt2")
    assert (result.status, "needs PyTorch" in result.err, list(Path().iterdir())) == (3, True, [])


def test_help_needs_no_heavy_package():
    block = "import sys; sys.modules.update(matplotlib=None, numpy=None)"
    result = run_python("-c", f"{block}; from {main.__module__} import main; main()", "plot", "-h")
    assert result.status == 0
    assert "--dpi" in result.out


@pytest.mark.parametrize("name", figures.FORMATS)
def test_a_picture_of_any_format_is_known_again(name, tmp_path):
    (path := tmp_path / "picture").write_bytes(figures.picture(Figure(figsize=(1, 1)), name, 10))
    assert figures.is_plot(path)


def test_attention_shows_each_cases_fastest_kernel(points):
    times = {"refuses": (None, None), "few": (50, 10), "many": (40, 20)}
    results = [
        attention("kernelworks", sparsity, time)
        | {"kernel": kernel}
        | ({} if time else {"status": "unsupported", "samples_us": []})
        for kernel, own in times.items()
        for sparsity, time in zip((0, 0.5), own, strict=True)
    ]
    found = points(document(attention("dense", 0, 40), *results))
    assert [(point["speedup"], point["run"]) for point in found] == [(1, 1), (4, 1)]
