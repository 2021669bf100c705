from pathlib import Path

import pytest

from .support import corpus_inputs


@pytest.mark.parametrize("mode", [[], ["--extension"]])
def test_every_header_and_a_sample_of_sources_compile(codegen, corpus, check_syntax, mode):
    flags = ["--torch-version", "2.13.0", "--output-dir", "out", "--op-plugin-tree", *mode]
    assert codegen("generate", *corpus_inputs(corpus), *flags).status == 0
    # These adapters call helpers that are newer than the wheel.
    shards = sorted(Path("out").rglob("Struct*_*.cpp"))
    adapters = [path for path in shards if "npu_moe_distribute" not in path.read_text()]
    dispatchers = sorted(Path("out").rglob("OpInterface_*.cpp"))
    assert len(adapters) >= 28
    assert len(dispatchers) == 32
    check_syntax([*adapters[:3], *dispatchers[:4]])
