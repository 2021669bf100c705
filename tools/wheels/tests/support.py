"""Builds releases and READMEs, and reads tables back as a browser would show them."""

import json
from pathlib import Path
from urllib.parse import quote

from markdown_it import MarkdownIt

RELEASES = "https://example.com/o/r/releases"
MARKDOWN = MarkdownIt("commonmark").enable("table")


def name(local="cu128torch2.9", python="cp312-cp312", platform="linux_x86_64", of="attn-1.0"):
    return f"{of}{'+' * bool(local)}{local}-{python}-{platform}.whl"


def page(tag):
    return f"{RELEASES}/tag/{tag}"


def address(tag, file, base=RELEASES):
    return f"{base}/download/{quote(tag)}/{quote(file)}"


def release(tag, *names, base=RELEASES, **fields):
    assets = [
        {"name": n, "state": "uploaded", "browser_download_url": address(tag, n, base)}
        for n in names
    ]
    return {"tag_name": tag, "assets": assets, **fields}


def save(*releases, path="assets.json"):
    Path(path).write_text(json.dumps(releases, indent=1))


def block(title, *rows, header="| Python | PyTorch | CUDA | package |"):
    rule = "| " + " | ".join("-" * len(c.strip()) for c in header.strip("|").split("|")) + " |"
    table = "\n".join([header, rule, *rows])
    summary = f"<summary>Packages for {title}</summary>"
    return f"#### {title}\n\n<details>\n{summary}\n\n{table}\n\n</details>\n"


def readme(*parts):
    return "# Title\n\n## Packages\n\n" + "\n".join(parts) + "\n\n## History\n\nOld news.\n"


def rows(text, levels=("h3", "h4")):
    """(platform, version, cells..., links) for each row of each table with a package column."""
    found, headings, row = [], {}, None
    tokens = MARKDOWN.parse(text)
    for token, following in zip(tokens, [*tokens[1:], None], strict=True):
        if token.type == "heading_open" and not token.level:
            headings[token.tag] = visible(following)
        elif token.type == "tr_open":
            row = []
        elif token.type == "td_open":
            row.append(following)
        elif token.type == "tr_close" and row:
            links = tuple(t.attrs["href"] for t in row[-1].children if t.type == "link_open")
            found.append((*map(headings.get, levels), *map(visible, row[:-1]), links))
    return found


def visible(inline):
    return "".join(token.content for token in inline.children if token.type == "text")
