"""Whatever surrounds our blocks, it comes through unchanged, and so does every link."""

import json
import re

from hypothesis import given, settings
from hypothesis import strategies as st

from tools.common.diagnostics import Diagnostics
from tools.common.tests.mutation import check_mutants
from tools.common.text import TextFile
from tools.wheels.front_page.section import update_readme
from tools.wheels.notes import history_entry, update_history
from tools.wheels.sources.listing import read_assets

from .support import block, name, page, release, rows

PLATFORMS = {"Linux arm64": "linux_aarch64", "Linux x86_64": "linux_x86_64", "Windows x86": "win32"}
VERSIONS = ["0.9", "1.0", "1.0.post1", "2.0rc1"]
DECOY = f"## Packages\n\n### Linux x86_64\n\n{block('decoy 1.0', '| 3.8 | 2.0 | 11.8 | - |')}"

WORDS = st.text(" \t\f\x85\u2028#|*_[]()<>`~\\-=:!&é中a1", max_size=20).map("w{}".format)
NOTES = st.one_of(
    WORDS,
    st.tuples(
        st.sampled_from(
            [
                *("{}\r\nmixed\nline\rends", "> {}\n> ## Packages", "- {}\n\n  ### Linux x86_64"),
                *("#### {}", "##### {}", "{}\n\n\n\n***", "[ref]: /target\n\n{}", "    code {}"),
                *("{}\n\n[ref]: /target", "| {} |\n\n| a | b |\n|---|---|\n| 1 | 2 |"),
                *("<details>\n<summary>Mine</summary>\n\n{}\n\n</details>", "<div>\n{}\n</div>"),
                *(f"````\n{DECOY}{{}}\n````", f"<!--\n{DECOY}-->\n\n{{}}"),
            ]
        ),
        WORDS,
    ).map(lambda pair: pair[0].replace("{}", pair[1])),
)
OUTSIDE = st.one_of(NOTES, st.sampled_from(["### Packages we like", "Setext\n===", "## Other"]))

# An independent statement of what the tool owns, for text that these strategies make.
OURS = re.compile(
    r"(?:^|(?<=\r))(?:### (?:Linux|Windows) \w+(?=\s*(?:\r|$))|#### attn \S+"
    r"|<details>\s+<summary>Packages for attn .*?</details>)",
    re.MULTILINE | re.DOTALL,
)


@st.composite
def readmes(draw):
    """A README, the text in it that is not ours, and its (platform, version, Python, link)s."""
    newline = draw(st.sampled_from(["\n", "\r\n"]))
    parts, foreign, links = [], [], set()

    def others(strategy):
        for text in draw(st.lists(strategy, max_size=2)):
            # Numbered, so that the same text in two places is told apart.
            foreign.append(f"{text}\n\nw{len(foreign)}:\n")
            parts.append(foreign[-1])

    others(OUTSIDE)
    parts.append(f"## Packages{newline}")
    head = newline.join(parts)
    others(st.one_of(NOTES, st.just("### Notes")))
    for platform in draw(st.lists(st.sampled_from(list(PLATFORMS)), unique=True)):
        parts.append(f"### {platform}{newline}")
        others(NOTES)
        for version in draw(st.lists(st.sampled_from(VERSIONS), unique=True, min_size=1)):
            cell = draw(st.sampled_from(["[Release1]({})", "[Release]({})", "see [old]({})!"]))
            row = f"| 3.12 | 2.9 | 12.8 |  {cell.format(page('v1'))}   |"
            parts.append(block(f"attn {version}", row).replace("\n", newline))
            links.add((platform, f"attn {version}", "3.12", page("v1")))
            others(NOTES)
        others(st.just("### Notes"))
    start = len(parts)
    if draw(st.booleans()):
        parts.append(f"## History{newline}")
        others(OUTSIDE)
    return newline.join(parts), head, foreign, newline.join(parts[start:]), links


WHEELS = st.sets(
    st.tuples(
        st.sampled_from(list(PLATFORMS)), st.sampled_from(VERSIONS), st.sampled_from([11, 12])
    ),
    max_size=4,
)


@settings(max_examples=250)
@given(readmes(), WHEELS)
def test_nothing_but_our_blocks_changes(made, wanted):
    before, head, foreign, tail, links = made
    names = [
        name(python=f"cp3{minor}-cp3{minor}", platform=PLATFORMS[platform], of=f"attn-{version}")
        for platform, version, minor in sorted(wanted)
    ]
    assets = read_assets(TextFile("assets", json.dumps(release("v2", *names))), Diagnostics())
    after = update_readme(TextFile("README.md", before), assets, Diagnostics())

    assert after.startswith(head)
    assert after.endswith(tail)
    rest = after
    for text in foreign:
        between, found, rest = rest.partition(text)
        assert found, text
        assert re.sub("## Packages|## History", "", OURS.sub("", between)).strip() == ""
    assert re.sub("## Packages|## History", "", OURS.sub("", rest)).strip() == ""

    added = {(p, f"attn {version}", f"3.{minor}", page("v2")) for p, version, minor in wanted}
    assert {(*row[:3], link) for row in rows(after) for link in row[-1]} == links | added
    assert update_readme(TextFile("README.md", after), assets, Diagnostics()) == after


@settings(max_examples=200)
@given(st.lists(st.text("|\\ -3.[]()`Release1", max_size=30).map("| 3{}".format), max_size=4))
def test_any_rows_settle_in_one_run(lines):
    assets = read_assets(TextFile("assets", json.dumps(release("v2", name()))), Diagnostics())
    before = f"## Packages\n\n### Linux x86_64\n\n{block('attn 1.0', *lines)}"
    after = update_readme(TextFile("README.md", before), assets, Diagnostics())
    assert page("v2") in after
    assert update_readme(TextFile("README.md", after), assets, Diagnostics()) == after


def test_a_damaged_page_gives_a_result_or_a_located_error():
    assets = read_assets(TextFile("assets", json.dumps(release("v2", name()))), Diagnostics())
    links = f"[Get1(v1)]({page('v1')}), [Get2(v0)]({page('v0')})"
    tables = block("attn 1.0", f"| 3.12 | 2.9 | 12.8 | {links} |", "| 3.9 | 2.9 | 12.8 | - |")
    entry = history_entry(assets[0].release, assets)

    def edit(source, diagnostics):
        update_readme(source, assets, diagnostics)
        update_history(source, assets[0].release, assets, force=False)

    check_mutants(edit, f"## Packages\n\n### Linux x86_64\n\n{tables}\n## History\n\n{entry}", 500)
