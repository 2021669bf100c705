from pathlib import Path

from .support import corpus_inputs


def test_every_header_and_dispatcher_compiles(codegen, corpus, check_syntax):
    flags = ["--torch-version", "2.13.0", "--output-dir", "out", "--op-plugin-tree"]
    assert codegen("generate", *corpus_inputs(corpus), *flags).status == 0
    shards = sorted(Path("out/op_plugin").glob("OpInterface_*.cpp"))
    assert len(shards) == 32
    check_syntax(shards)
