from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tools.common.tests.plugin import run_command
from tools.wheels.cli import main

from .support import MARKDOWN, address, block, name, page, readme, release, rows, save

LINUX = "### Linux x86_64\n"
OLD = f"| 3.11 | 2.9 | 12.8 | [Release1]({page('v1')}) |"
NEW = f"| 3.12 | 2.9 | 12.8 | [Release1]({page('v2')}) |"


@pytest.fixture
def update(wheels):
    """Updates a README with release v2, and checks that a second run changes nothing."""

    def run(text, *names, tag="v2"):
        Path("README.md").write_bytes(text.encode())
        save(release(tag, *(names or [name()])))
        assert wheels("readme", "--update").status == 0
        assert wheels("readme", "--check").status == 0
        return Path("README.md").read_bytes().decode()

    return run


def test_an_empty_section_gets_the_exact_format(update):
    before = "# Title\n\n## Packages\n\n## History\n\nOld news.\n"
    assert update(before) == readme(LINUX, block("attn 1.0", NEW))


def test_printing_merges_the_readme_and_leaves_it(wheels):
    Path("README.md").write_text(before := readme("Intro.\n", LINUX, block("attn 1.0", OLD)))
    save(release("v2", name()))
    assert wheels("readme").out == f"{LINUX}\n{block('attn 1.0', NEW, OLD)}\n"
    assert wheels("readme", "--check").status == 1
    assert Path("README.md").read_text() == before


def test_the_example_serves_only_a_bare_call_of_our_own_target(wheels):
    Path("README.md").write_text(before := readme(LINUX, block("attn 1.0", OLD)))
    assert wheels("readme").status == 1
    result = wheels("readme", "--example")
    assert (result.status, len(rows(result.out))) == (0, 8)
    assert "example" in result.err
    for flags in (
        ["--update"],
        ["--check"],
        ["--assets", "assets.json"],
        ["--readme", "README.md"],
    ):
        result = wheels("readme", "--example", *flags)
        assert (result.status, result.out) == (1, "")
        assert "assets.json: error: cannot read it" in result.err
    assert Path("README.md").read_text() == before


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (None, "README.md: error: cannot read it"),
        ("### Packages we like\n\n```\n## Packages\n```\n", "no '## Packages' heading"),
        pytest.param("\n" * 400_001, "the limit of 400,000 lines", id="long"),
        ("## Packages\n\n```sh\npip install\n", "README.md:3: error: this code fence"),
    ],
)
def test_no_usable_section(wheels, text, message):
    save(release("v2", name()))
    if text:
        Path("README.md").write_text(text)
    result = wheels("readme", "--update")
    assert result.status == 1
    assert message in result.err


def test_no_wheels_is_an_error(wheels):
    save(release("v1"))
    result = wheels("readme")
    assert (result.status, result.out) == (1, "")
    assert "no wheels" in result.err


def test_order_of_new_headings_and_rows(update):
    versions = ["1.0.post1", "1.0", "1.0rc1", "0.10", "0.9"]
    patch = f"| 3.12 | 2.9.1 | 12.8 | [Release1]({page('v1')}) |"
    before = readme(LINUX, *(block(f"attn {v}", patch) for v in ("1.0", "0.9")))
    others = [name(python="cp39-cp39"), name("cu128torch2.10"), name(platform="linux_aarch64")]
    after = rows(update(before, *(name(of=f"attn-{v}") for v in versions), *others))
    assert after[0][0] == "Linux arm64"
    assert list(dict.fromkeys(row[1] for row in after[1:])) == [f"attn {v}" for v in versions]
    assert [row[2:4] for row in after[1:] if row[1] == "attn 1.0"] == [
        ("3.12", "2.10"),
        ("3.12", "2.9"),
        ("3.12", "2.9.1"),
        ("3.9", "2.9"),
    ]


@pytest.mark.parametrize(
    "style",
    ["[Get{n}({tag})]({file})", "[{tag}]({page})", "[wheel]({file})", "[{name}]({file})"],
)
def test_a_page_keeps_its_order_and_its_style_of_link(update, style):
    def row(minor, *tags, of="attn-1.0"):
        file = name(python=f"cp3{minor}-cp3{minor}", of=of)
        links = (
            style.format(n=n, tag=tag, name=file, page=page(tag), file=address(tag, file))
            for n, tag in enumerate(tags, 1)
        )
        return f"| 3.{minor} | 2.9 | 12.8 | {'<br>'.join(links).replace('%2B', '+')} |"

    def page_of(*blocks):
        older = block("attn 0.9", row(9, "v1", of="attn-0.9"))
        return readme("### Windows x86_64\n", older, LINUX, older, *blocks)

    before = page_of(block("attn 1.0", row(9, "v1", "v3"), row(11, "v1"), row(13, "v1")))
    added = [name(python="cp39-cp39"), name(), name(of="attn-1.1")]
    added.append(name(python="cp39-cp39", of="attn-1.1"))
    assert update(before, *added) == page_of(
        block("attn 1.0", row(9, "v1", "v2", "v3"), row(11, "v1"), row(12, "v2"), row(13, "v1")),
        block("attn 1.1", row(9, "v2", of="attn-1.1"), row(12, "v2", of="attn-1.1")),
    )


def test_an_aligned_table_gains_one_aligned_line(update):
    width = len(link := f"[Release1]({page('v1')})")
    header = f"| Python | PyTorch | CUDA | {'package':{width}} |"
    old = f"| 3.11   | 2.9     | 12.8 | {link} |"
    before = readme(LINUX, block("attn 1.0", old, header=header))
    new = old.replace("3.11", "3.12").replace("v1", "v2")
    assert update(before) == before.replace(old, f"{new}\n{old}")


def test_a_sentence_under_a_table_is_not_a_row(update):
    before = readme(LINUX, block("attn 1.0", NEW, "Needs driver 550."))
    assert update(before, name(python="cp311-cp311")) == before.replace(
        NEW, f"{NEW}\n{NEW.replace('3.12', '3.11')}"
    )


def test_builds_that_differ_never_share_a_row(wheels):
    plain = name("")
    save(
        *(release(tag, plain) for tag in ("v1", "v1-cu121", "v1-cpu")),
        release("v2", name("cu121sm86")),
    )
    assert "| Python | CUDA | GPU arch | Variant | package |" in (out := wheels("readme").out)
    assert {row[3:] for row in rows(out)} == {
        ("-", "-", "-", (page("v1"),)),
        ("12.1", "-", "-", (page("v1-cu121"),)),
        ("-", "-", "CPU", (page("v1-cpu"),)),
        ("12.1", "sm86", "-", (page("v2"),)),
    }


def test_runs_at_the_same_time_lose_no_release(tmp_path):
    (tmp_path / "README.md").write_text(readme(LINUX, block("attn 1.0", *[OLD] * 3000)))

    def add(tag):
        save(release(tag, name()), path=tmp_path / tag)
        return run_command(main, "readme", "--update", "--assets", tag, cwd=tmp_path).status

    with ThreadPoolExecutor(3) as runs:
        assert list(runs.map(add, ["v2", "v3", "v4"])) == [0, 0, 0]
    text = (tmp_path / "README.md").read_text()
    assert all(page(tag) in text for tag in ("v2", "v3", "v4"))


@pytest.mark.parametrize("heading", ["Linux aarch64", "🐧 Linux arm64", "**linux_aarch64**"])
def test_other_spellings_of_a_heading_are_kept(update, heading):
    before = readme(f"### {heading}\n", block("Flash Attention 2.8 (latest)", OLD))
    after = update(before, name(platform="linux_aarch64", of="flash_attn-2.8"))
    assert after == before.replace(OLD, f"{NEW}\n{OLD}")


def test_notes_keep_their_heading_and_the_footer_its_place(update):
    def page_of(*blocks):
        return "### Packages we like\n\n" + readme(
            "Intro.\n", LINUX, *blocks, "Footer.\n\n## FAQ\n"
        )

    noted = block("attn 0.9", OLD) + "\n> 0.9 is slow.\n"
    newer, added = block("attn 1.1", OLD), block("attn 1.0", NEW)
    assert update(page_of(newer, noted)) == page_of(newer, added, noted)


def test_a_waiting_platform_heading_is_filled(update):
    before = [LINUX, block("attn 1.0", OLD), "### Windows x86_64\n\nSoon.\n"]
    after = update(readme(*before), name(platform="win_amd64"))
    assert after == readme(*before, block("attn 1.0", NEW))


def test_a_padded_table_stays_padded_until_it_changes(update):
    table = f"Python   | PyTorch | CUDA | Package\n:--- | --- | :-: | ---:\n{OLD.strip('|')}"
    plain = readme(LINUX, block("attn 1.0", OLD))
    before = plain[: plain.index("| Python")] + table + plain[plain.index("\n\n</details>") :]
    assert update(before, name(python="cp311-cp311"), tag="v1") == before
    assert rows(update(before)) == rows(update(plain))


def test_a_table_without_blank_lines_around_it_is_read(update):
    tight = block("attn 1.0", OLD).replace(">\n\n|", ">\n|").replace("|\n\n<", "|\n<")
    assert update(readme(LINUX, tight)) == readme(LINUX, tight.replace(OLD, f"{NEW}\n{OLD}"))


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ("-", "[Release1](V2)"),
        ("[Release](V1)", "[Release1](V2), [Release2](V1)"),
        ("[Release1](V1), [Release2](V1)", "[Release1](V2), [Release2](V1)"),
        ("~~[Release1](V1)~~ broken", "[Release1](V2), ~~[Release2](V1)~~ broken"),
        ('[a \\| b](<x y> "t"), [c][d]', '[Release1](V2), [a \\| b](<x y> "t"), [c][d]'),
        ("[mine](V2)", "[mine](V2)"),
        ('<a href="V2">mine</a>', '<a href="V2">mine</a>'),
        ("[by reference][second]", "[by reference][second]"),
    ],
)
def test_links_written_by_hand(update, cell, expected):
    def page_of(cell):
        table = block("attn 1.0", f"| 3.12 | 2.9 | 12.8 | {cell} |", "| 3.8 | 2.0 | 11.8 | - |")
        text = readme(LINUX, table) + "\n[second]: V2\n"
        return text.replace("V1", page("v1")).replace("V2", page("v2"))

    assert update(page_of(cell)) == page_of(expected)


def test_added_columns_and_stray_cells_survive(update):
    header = "| Python | PyTorch | CUDA | package | GPUs |"
    old = f"{OLD} A100 | stray |"
    after = update(readme(LINUX, block("attn 1.0", old, header=header)))
    assert after == readme(LINUX, block("attn 1.0", f"{NEW}  |", old, header=header))


def test_an_unreadable_block_is_reported_and_kept(update, wheels):
    broken = block("attn 1.0", OLD).replace("| ------- |\n", "|\n")
    assert broken in update(readme(LINUX, broken))
    assert "README.md:7: warning: left the heading 'attn 1.0' as it is" in wheels("readme").err


def test_columns_follow_the_accelerators(update):
    first = update(readme(), name("rocm7.0torch2.9"), name("cann8.5", of="npu-1"))
    assert "| Python | PyTorch | ROCm | package |" in first
    assert "| Python | CANN | package |" in first
    second = update(first)
    assert "| Python | PyTorch | CUDA | ROCm | package |" in second
    assert [row[4:6] for row in rows(second)[:2]] == [("12.8", "-"), ("-", "7.0")]


def test_the_abi_column_appears_when_a_later_release_differs(update):
    true, false = name("cu12torch2.6cxx11abiTRUE"), name("cu12torch2.6cxx11abiFALSE")
    first = update(readme(), true, tag="v1")
    assert "| Python | PyTorch | CUDA | package |" in first
    assert "ABI" not in update(first, true)
    assert "ABI" not in update(first.replace("\n", "  \n"), true)
    second = update(first, false)
    assert [row[5:] for row in rows(second)] == [("TRUE", (page("v1"),)), ("FALSE", (page("v2"),))]
    assert "<!--" not in second
    assert update(lower := second.replace("FALSE", "false"), false) == lower


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_encoding_and_line_ends_are_kept(wheels, encoding):
    def encoded(*blocks):
        return readme("Très\fbien\u2028\n", LINUX, *blocks).replace("\n", "\r\n").encode(encoding)

    Path("list.md").write_bytes(encoded(block("attn 1.0", OLD)))
    save(release("v2", name(), name(of="attn-2")))
    assert wheels("readme", "--readme", "list.md", "--update").out == "updated list.md\n"
    assert Path("list.md").read_bytes() == encoded(
        block("attn 2", NEW), block("attn 1.0", NEW, OLD)
    )


def test_markup_in_names_and_tags_stays_text(update):
    tag, file = "v1|]<script>(x) `", name(python="cp312-abi3|]<script>", platform="x_|]*<script>*")
    after = update(readme(), file, tag=tag)
    assert "<script" not in MARKDOWN.render(after)
    link = page("v1%7C%5D%3Cscript%3E%28x%29%20%60")
    assert rows(after) == [
        ("X |]*<script>*", "attn 1.0", "3.12+ (abi3|]<script>)", "2.9", "12.8", (link,))
    ]


@pytest.mark.parametrize("command", [["readme"], ["notes", "--history"]])
def test_same_bytes_for_any_hash_seed_and_locale(tmp_path, command):
    locals_ = ["cu128torch2.9", "cu126torch2.9", "rocm7.0torch2.8", "cu128torch2.8cxx11abiTRUE"]
    save(release("vé", *map(name, locals_)), path=tmp_path / "assets.json")
    first, second = (
        run_command(main, *command, cwd=tmp_path, env={"PYTHONHASHSEED": seed, "LC_ALL": locale})
        for seed, locale in (("1", "C"), ("2", "C.UTF-8"))
    )
    assert (first.status, first) == (0, second)
