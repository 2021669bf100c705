"""Published logs of an Ascend 910B2."""

import csv
import json

import pytest

from .support import data_lines, look

WITH_BASELINE = {
    "grid_framed": (176, 16),
    "trimmed_framed": (9, 3),
    "short_ref_every_row": (44, 4),
    "grid_no_frame": (55, 16),
    "no_block_shape": (10, 1),
    "two_runs_no_check": (6, 2),
}
WITHOUT_BASELINE = {"no_dense_row": 27, "bandwidth": 27, "bandwidth_no_ref": 9}


@pytest.mark.parametrize("name", WITH_BASELINE)
def test_every_row_is_a_point_on_a_distinct_line(corpus, points, drawn, name):
    text = (corpus / "bench" / f"{name}.log").read_text()
    looks = set(map(look, data_lines(drawn(text))))
    assert (len(points(text)), len(looks)) == WITH_BASELINE[name]


@pytest.mark.parametrize("name", WITHOUT_BASELINE)
def test_logs_without_a_baseline_get_the_offer(corpus, bench, name):
    path = corpus / "bench" / f"{name}.log"
    result = bench("plot", path)
    assert result.status == 1
    assert all(word in result.err for word in ("no line has a dense", "--latency", "--baseline"))
    found = json.loads(bench("speedups", path, "--latency", "--format=json").out)
    times = {"--baseline={b},{h},{s_q},{d}=1000".format(**point) for point in found}
    given = json.loads(bench("speedups", path, *times, "--format=json").out)
    assert len(found) == len(given) == WITHOUT_BASELINE[name]


def test_the_published_speedups(corpus, points):
    found = {
        (point["block_q"], point["block_kv"], point["sparsity"]): point["speedup"]
        for point in points((corpus / "bench/grid_framed.log").read_text())
    }
    _, *rows = csv.reader(
        (corpus / "bench/grid_framed_published.tsv").read_text().splitlines(), delimiter="\t"
    )
    assert len(rows) == 48
    for *key, speedup in rows:
        assert found[tuple(map(float, key))] == pytest.approx(float(speedup), abs=0.01)


def test_one_run_in_two_formats_compares_as_the_same(corpus, bench):
    paths = [corpus / "bench" / name for name in ("no_dense_row.log", "bandwidth.log")]
    result = bench("compare", *paths, "--format=json")
    assert result.status == 0
    assert [each["ratio"] for each in json.loads(result.out)] == [1] * 54
