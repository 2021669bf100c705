import csv
import gzip
import json

from ..cli import main


def names(corpus, arch):
    return gzip.decompress((corpus / f"catlass/names_{arch}.txt.gz").read_bytes()).decode().split()


def test_default_spaces_give_the_references_names_in_order(invoke, corpus):
    assert invoke(main, "list", "--arch", "Ascend950").out.split() == names(corpus, "Ascend950")
    ours, theirs = invoke(main, "list").out.split(), names(corpus, "a2")
    extra = set(ours) - set(theirs)
    assert [name for name in ours if name not in extra] == theirs
    assert len(extra) == 143
    assert all("12_quant_matmul" in name for name in extra)


def test_rules_agree_with_the_real_headers(invoke, corpus):
    with open(corpus / "catlass/header_verdicts.tsv") as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    assert len(rows) == 607
    for row in rows:
        result = invoke(main, "explain", row["name"], "--arch", row["arch"], "--format=json")
        broken = [rule["rule"] for rule in json.loads(result.out)[0]["rules"] if not rule["holds"]]
        assert bool(broken) == (row["verdict"] == "rejected"), row["name"]
        # The table leaves out `ub`, which never breaks without `l0c`.
        listed = ",".join(rule for rule in broken if rule != "ub")
        assert (listed or "-") == row["broken_rules"], row["name"]


def test_the_published_tuner_row_is_read(invoke, corpus):
    result = invoke(main, "select", corpus / "catlass/tuner_sample.csv", "-o", "s.yaml")
    assert "12.74" in result.out
    assert invoke(main, "list", "--selection", "s.yaml").out.endswith("_swizzle3x1\n")
