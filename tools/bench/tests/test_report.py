import base64
import json
import re
from pathlib import Path

import pytest
from matplotlib.figure import Figure

from ..report import figures
from .support import attention, column, document, gemm, line, log, row, tuner_csv


@pytest.fixture(autouse=True)
def small_pictures(monkeypatch, request):
    """Laying a plot out takes most of a page's time, so only the first test does it."""
    if request.function is not test_the_page_holds_everything_and_escapes_it:
        picture = figures.picture
        monkeypatch.setattr(figures, "picture", lambda _, *rest: picture(Figure((1, 1)), *rest))


def test_the_page_holds_everything_and_escapes_it(bench):
    peer = {"implementation": "openblas"}
    results = gemm([9, 10, 11], kernel="<b>"), gemm([20], **peer), gemm([5], m=8)
    text = document(*results, gemm([40], m=8, **peer), cpu="<script>x</script>")
    result = bench("report", "--title", "a & b", stdin=text)
    assert (result.status, result.out, result.err) == (0, "", "wrote report.html\n")
    page = Path("report.html").read_text()
    assert column(page, "vs openblas") == ["2.00x ±10% 20.00 µs", "8.00x 40.00 µs"]
    assert column(page, "GFLOP/s") == ["64.00 ±10%", "16.00"]
    assert column(page, "kernel") == ["&lt;b&gt;", "tile_a"]
    assert "4.00\xd7 as fast as openblas (geometric mean of 2 cases): faster in 2." in page
    assert "<h1>a &amp; b</h1>" in page
    assert "&lt;script&gt;x" in page
    (address,) = re.findall('(?:src|href)="([^"#][^"]*)"', page)
    assert b"<svg" in base64.b64decode(address.removeprefix("data:image/svg+xml;base64,"))


def test_each_run_of_a_log_keeps_its_baseline(bench):
    text = log(*line(), row(0.0, 100.0, 300.0), row(0.5, 50.0, 999.0))
    assert bench("report", stdin=text).status == 0
    ratios = column(Path("report.html").read_text(), "vs reference")
    assert [text.split()[0] for text in ratios] == ["0.80x", "2.00x", "8.00x", "3.00x", "6.00x"]


def test_failures_are_on_the_page(bench):
    Path("a.csv").write_text(tuner_csv(refused=0))
    Path("b.log").write_text(log(row(0.5, 1.0, equal="no")))
    assert bench("report", "a.csv", "b.log").status == 1
    page = Path("report.html").read_text()
    assert all(text in page for text in ("refused or failed", "Outputs_equal is no", "No plot"))


def test_a_jobs_variables_stay_out_of_the_page(bench):
    job = "HF_TOKEN=secret1\n+ export BACKEND=secret2\nDTYPE=db://user:secret3@host\n"
    banner = "DTYPE=torch.float16 PASSWORD=secret4\nBACKEND='cuda'"
    text = job + log(*line(), "REFERENCE=secret5", banner=banner)
    assert bench("report", stdin=text).status == 0
    page = Path("report.html").read_text()
    assert "secret" not in page
    assert re.findall('"row">(.*?)</th>', page) == ["DTYPE", "BACKEND"]


def test_a_new_operation_needs_no_edit(bench, drawn):
    def softmax(time, implementation="kernelworks"):
        case = {"rows": 3, "width": 9, "stable": True}
        return gemm([time], operation="softmax", case=case, implementation=implementation)

    Path("old.json").write_text(old := document(softmax(10), softmax(40, "theirs")))
    assert bench("report", "old.json").status == 0
    page = Path("report.html").read_text()
    assert (column(page, "vs theirs"), page.count("<img")) == (["4.00x 40.00 µs"], 1)
    assert [bar.get_width() for bar in drawn(old).patches] == [64, 16]
    result = bench("compare", "old.json", "-", stdin=document(softmax(20)))
    assert (result.status, "rows=3 width=9 stable=True" in result.out) == (1, True)


def test_a_file_name_that_is_not_utf_8(bench):
    Path(name := "caf\udce9.log").write_text(log(*line()))
    assert bench("report", name).status == 0
    assert "<h2>caf\ufffd.log</h2>" in Path("report.html").read_text(encoding="utf-8")


def test_a_shape_has_one_baseline_however_often_it_was_timed(bench):
    results = []
    for block, dense, ours in ((128, [26, 27, 28], 7.5), (64, [29, 40, 41], 9.5)):
        for name, sparsity, times in (("dense", 0, dense), ("kernelworks", 0.75, [ours])):
            results.append(attention(name, sparsity, 1) | {"samples_us": times})
            results[-1]["case"]["block_q"] = block
    result = bench("speedups", "--format=json", stdin=document(*results))
    assert [(p["baseline_us"], p["speedup"]) for p in json.loads(result.out)] == [
        (28.5, 3),
        (28.5, 3.8),
    ]
    assert "timed 2 times, from 0.027 to 0.04 ms" in result.err
    assert bench("report", stdin=document(*results)).status == 0
    page = Path("report.html").read_text()
    assert column(page, "vs dense") == ["3.80x ±26% 28.50 µs ±26%", "3.00x ±26% 28.50 µs ±26%"]
    assert "the machine was unsteady" in page


def test_the_top_says_when_where_and_what_was_found(bench):
    machine = {"date": "2031-02-03T04:05:06+00:00", "cpu": "Chip", "commit": "abc-dirty"}
    machine |= {"torch": "9.9", "peak_fp32_gflops": 128, "memory_gb_per_s": 10}
    results = gemm([9, 10, 11]), gemm([9, 10.5, 12], implementation="openblas")
    assert bench("report", stdin=document(*results, **machine)).status == 0
    page = Path("report.html").read_text()
    assert re.findall("<dd>(.*?)</dd>", page) == [
        *("2031-02-03 04:05 UTC", "Chip", "abc, with uncommitted changes", "torch 9.9"),
        "128 GFLOP/s in fp32, 10.0 GB/s from memory, measured on one thread",
    ]
    assert "as fast as openblas, which is within the noise" in page
    assert '<td class="noise">~1.05' in page
    assert column(page, "share of peak (arithmetic)") == ["50%"]


def test_a_peer_is_held_to_the_limit_that_binds_us(bench, drawn):
    results = gemm([100], details={"bytes": 8e5}), gemm([50], implementation="openblas")
    text = document(*results, peak_fp32_gflops=100, memory_gb_per_s=10)
    labels = [label.get_text() for label in drawn(text).texts]
    assert labels == ["6.400, 80% of memory speed", "12.80, 160% of memory speed"]
    assert bench("report", stdin=text).status == 0
    assert "1 measurement passed 100% of the peak" in Path("report.html").read_text()


def test_a_mean_of_many_cases_shows_what_no_single_one_can(bench):
    peer = {"implementation": "openblas"}
    results = (
        r for m in range(1, 5) for r in (gemm([9, 10, 11], m=m), gemm([8.1, 9, 9.9], m=m, **peer))
    )
    assert bench("report", stdin=document(*results)).status == 0
    finding = "is 0.90\xd7 ±7.1% as fast as openblas (geometric mean of 4 cases): within noise in 4"
    assert finding in Path("report.html").read_text()


def test_a_teams_own_kernel_is_reported_against_the_peers(bench):
    text = document(gemm([5], implementation="acme"), gemm([10], implementation="rival"))
    assert bench("report", "--peer=rival", stdin=text).status == 0
    assert column(Path("report.html").read_text(), "vs rival")[0].startswith("2.00x")


@pytest.mark.parametrize(("command", "output"), [("report", "out.html"), ("plot", "out.svg")])
def test_an_output_replaces_only_an_earlier_unedited_one(bench, command, output):
    path, text = Path(output), document(gemm([5]))
    path.write_text(text)
    assert bench(command, output, "-o", output, "--force").status == 1
    assert bench(command, "-o", output, stdin=text).status == 1
    assert path.read_text() == text
    assert bench(command, "-o", output, "--force", stdin=text).status == 0
    assert bench(command, "-o", output, "--title=Again", stdin=text).status == 0
    path.write_text(path.read_text().replace(">", "> ", 1))
    assert bench(command, "-o", output, stdin=text).status == 1
