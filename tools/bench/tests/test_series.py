"""Any operation along a named axis, in `speedups`, `plot` and `report`."""

import json
from pathlib import Path

import pytest

from ..report import drawing, figures
from .foreign import (
    WRITERS,
    cutlass_csv,
    cutlass_row,
    google_csv,
    google_json,
    google_row,
    google_rows,
)
from .support import column, document, gemm

TRITON = "M,N,cuBLAS (TFLOPS),Triton (TFLOPS)\n256.0,256.0,40.00,20.00\n512.0,512.0,50.00,75.00\n"
GOOGLE = google_json(
    *(
        google_row(f"{name}/n:{n}/k:{k}/real_time", n * k * cost, bytes_per_second=1e9 / cost)
        for name, cost in (("BM_naive", 4), ("BM_tiled", 1))
        for n in (1, 2, 3)
        for k in (10, 20)
    )
)


def lines(rows):
    found = {}
    for row in rows:
        found.setdefault(row["line"], []).append((row["x"], pytest.approx(row["y"])))
    return found


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_is_drawn_along_its_size(drawn, name):
    text = WRITERS[name]({n: [n - 1, n, n + 1] for n in (30, 10, 20)})
    (line,) = drawn(text, *([] if name == "triton rate" else ["--y=time"])).get_lines()
    expected = [1000, 500, 1000 / 3] if name == "triton rate" else [10, 20, 30]
    assert (list(line.get_xdata()), line.get_ydata()) == ([10, 20, 30], pytest.approx(expected))


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        (
            ["--where=k=10"],
            {"BM_naive": [(1, 40), (2, 80), (3, 120)], "BM_tiled": [(1, 10), (2, 20), (3, 30)]},
        ),
        (["--x=k", "--where=n=2", "--baseline=BM_naive"], {"BM_tiled": [(10, 4), (20, 4)]}),
        (
            ["--operation=BM_naive", "--x=k", "--where=n=1", "--y=throughput"],
            {"BM_naive": [(10, 0.25), (20, 0.25)]},
        ),
        (["--operation=BM_tiled", "--baseline=k=20"], {"BM_tiled": [(1, 2), (2, 2), (3, 2)]}),
    ],
)
def test_an_axis_against_time_throughput_or_speedup(points, flags, expected):
    assert lines(points(GOOGLE, *flags)) == expected


def test_the_speedup_of_a_rate_is_not_turned_over(points):
    assert lines(points(TRITON, "--baseline=cublas")) == {"Triton": [(256, 0.5), (512, 1.5)]}


def test_one_file_is_the_baseline_of_another(points):
    for name, time in (("old.json", 10), ("new.json", 5)):
        Path(name).write_text(WRITERS["pytest"]({8: [time] * 2, 16: [10, 10]}))
    rows = points("", "old.json", "new.json", "--baseline=old.json")
    assert [(row["x"], row["y"]) for row in rows] == [(8, 2), (16, 1)]


def test_our_own_results_take_the_same_flags(points):
    peers = (gemm([30], m=m, implementation="openblas") for m in (8, 16))
    text = document(gemm([10], m=8), gemm([20], m=16), *peers)
    assert [row["y"] for row in points(text, "--x=m", "--baseline=openblas")] == [3, 1.5]


@pytest.mark.parametrize(
    "write", [google_json, lambda *r: google_csv(*r, counters=["FLOPS", "Hits"])]
)
def test_a_counter_keeps_its_name_and_value(points, write):
    text = write(google_row("a", 5, FLOPS=3e9, Hits=7))
    for flag, expected in (("--y=throughput", (3e9, "FLOPS")), ("--counter=Hits", (7, "Hits"))):
        assert [(row["y"], row["unit"]) for row in points(text, flag)] == [expected]


def test_a_crowded_file_is_drawn_in_part_or_by_a_pattern(bench, points, monkeypatch):
    monkeypatch.setattr(drawing, "MAX_PANELS", 2)
    text = google_json(*(google_row(f"{name}/{name}:1", 5) for name in ("a1", "a2", "b1")))
    result = bench("plot", "-o", "plot.svg", stdin=text)
    assert (result.status, "left out: 1 of 3 panels, from 'b1' on" in result.err) == (0, True)
    assert [row["operation"] for row in points(text, "--operation=a*")] == ["a1", "a2"]


def test_too_many_bars_go_by_benchmark_or_are_cut_short(bench, monkeypatch):
    seen = []
    monkeypatch.setattr(drawing, "draw", lambda panels, *_: seen.append(panels))
    monkeypatch.setattr(figures, "picture", lambda *_: b"")
    by_type = google_json(*(google_row(f"f{f}/type:t{t}", 5) for f in range(3) for t in range(20)))
    assert "left out" not in bench("plot", stdin=by_type).err
    plain = google_json(*(google_row(f"f{f}", 5) for f in range(250)))
    assert "all but 200 of the 250" in bench("plot", stdin=plain).err
    assert [[len(panel.lines) for panel in panels] for panels in seen] == [[20] * 3, [200]]


def test_a_plot_draws_the_spread(drawn):
    text = google_json(*google_rows("a/1", [9, 10, 11]), *google_rows("a/2", [20, 20, 20]))
    (bars,) = drawn(text).collections
    assert [list(ends[:, 1]) for ends in bars.get_segments()] == [
        pytest.approx([10 / 1.1, 11]),
        [20, 20],
    ]


@pytest.mark.parametrize(
    ("flag", "message"),
    [
        ("--x=kk", "no case has a parameter 'kk'"),
        ("--where=k=7", "no case has k=7"),
        ("--baseline=BM_niave", "did you mean 'BM_naive'"),
        ("--y=speedup", "needs --baseline"),
        ("--counter=FLOPS", "no case has 'FLOPS'"),
    ],
)
def test_a_name_that_fits_nothing_is_refused(bench, flag, message):
    result = bench("speedups", flag, stdin=GOOGLE)
    assert (result.status, message in result.err) == (2, True)


def test_a_report_of_a_foreign_file(bench):
    flags = "--baseline=cuBLAS", "--peak=0.1 PFLOPS", "--fact=commit=abc123", "--fact=gpu=<X>"
    assert bench("report", *flags, stdin=TRITON).status == 0
    page = Path("report.html").read_text()
    assert column(page, "Triton: vs cuBLAS") == ["0.50x", "1.50x"]
    assert column(page, "Triton: share of peak (arithmetic)") == ["20%", "75%"]
    top = page.partition("<img")[0]
    assert "Triton is 0.87\xd7 as fast as cuBLAS" in top
    assert '<dt>When</dt><dd class="missing">not recorded' in top
    assert all(text in top for text in ("<dd>abc123", "<dd>&lt;X&gt;", "without repetitions"))


def test_a_report_passes_on_google_benchmarks_context(bench):
    context = {"num_cpus": 2, "load_avg": [7.25, 1, 1], "cpu_scaling_enabled": True}
    text = google_json(google_row("a", 5), **context, git_commit="abc", token="secret")
    assert bench("report", stdin=text).status == 0
    page = Path("report.html").read_text()
    assert all(text in page for text in ("7.2 on 2 cores", "frequency scaling", "<dd>abc</dd>"))
    assert "secret" not in page


def test_a_report_names_a_profilers_best_kernel(bench):
    rows = (cutlass_row(m, time, name) for m in (8, 16) for name, time in (("a", 9), ("b", 5)))
    assert bench("report", stdin=cutlass_csv(*rows)).status == 0
    assert "The best in 2 cases: b in 2." in Path("report.html").read_text()


def test_a_stack_of_products_is_not_set_against_one_product(bench):
    stack = gemm([60])
    stack["case"]["stack"] = 6
    text = document(gemm([10]), stack, gemm([20], implementation="openblas"))
    result = bench("speedups", "--baseline=openblas", "--format=json", stdin=text)
    assert [row["y"] for row in json.loads(result.out)] == [2]
    assert "no time for 1 of the cases, such as 64x50x100 threads=1 stack=6" in result.err


def test_a_parameter_that_only_the_baseline_lacks_is_passed_over(points):
    results = [gemm([time]) for time in (10, 5)]
    for tile, result in enumerate(results):
        result["case"]["tile"] = tile
    text = document(*results, gemm([20], implementation="openblas"))
    assert [row["y"] for row in points(text, "--baseline=openblas")] == [2, 4]


def test_each_of_our_cases_is_a_contest_of_its_own(bench):
    times = {(8, "a"): 1, (8, "b"): 2, (16, "a"): 9, (16, "b"): 5}
    text = document(*(gemm([time], m=m, kernel=name) for (m, name), time in times.items()))
    assert bench("report", "--x=m", stdin=text).status == 0
    assert "The best in 2 cases: a in 1, b in 1." in Path("report.html").read_text()
