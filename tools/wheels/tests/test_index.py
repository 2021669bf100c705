import functools
import hashlib
import json
import os
import threading
import zipfile
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from tools.common.tests.plugin import run_python

from .support import address, name, release, save


class StaticHost(SimpleHTTPRequestHandler):
    """Serves files, and follows a `_redirects` file as the hosts that know it do."""

    def do_GET(self):
        rules = Path(self.directory, "_redirects")
        for rule in rules.read_text().splitlines() if rules.exists() else []:
            source, target, status = rule.split()
            if source == self.path:
                self.send_response(int(status))
                self.send_header("Location", target)
                return self.end_headers()
        return super().do_GET()

    def log_message(self, *_):
        pass


@pytest.fixture
def host(tmp_path):
    handler = functools.partial(StaticHost, directory=tmp_path / "site")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def publish(host, version_inside, digest=None):
    """Builds two wheels, for CUDA 12.8 and 13.0, and serves them as a release."""
    (folder := Path("site/releases/download/v1")).mkdir(parents=True)
    locals_ = ["cu128torch2.9", "cu130torch2.9"]
    names = [name(local, "py3-none", "any", "My_Attn-1.0") for local in locals_]
    listing = release("v1", *names, base=f"{host}/releases")
    for local, asset in zip(locals_, listing["assets"], strict=True):
        version = version_inside.format(local)
        info = f"my_attn-{version}.dist-info"
        with zipfile.ZipFile(path := folder / asset["name"], "w") as wheel:
            wheel.writestr("my_attn.py", f"# {local}")
            wheel.writestr(
                f"{info}/METADATA",
                f"Metadata-Version: 2.1\nName: my_attn\nVersion: {version}\nRequires-Python: >=3\n",
            )
            wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
            wheel.writestr(f"{info}/RECORD", "")
        asset["digest"] = f"sha256:{digest or hashlib.sha256(path.read_bytes()).hexdigest()}"
    save(listing)
    return folder


def pip_install(host):
    return run_python(
        *("-m", "pip", "--isolated", "--disable-pip-version-check", "--no-cache-dir", "install"),
        *("--index-url", f"{host}/cu128-torch2.9/", "--target", "installed", "my-attn"),
        env={"PIP_CONFIG_FILE": os.devnull, "no_proxy": "127.0.0.1"},
    )


@pytest.mark.parametrize(
    ("version_inside", "flags"),
    [("1.0+{}", []), ("1.0", ["--wheels", "site/releases/download/v1"]), ("1.0", ["--redirects"])],
)
def test_pip_installs_the_wheel_of_the_page(wheels, host, version_inside, flags):
    publish(host, version_inside)
    assert wheels("index", "--output", "site", *flags).status == 0
    result = pip_install(host)
    assert result.status == 0, result
    assert Path("installed/my_attn.py").read_text() == "# cu128torch2.9"
    assert wheels("index", "--output", "site", "--check", *flags).status == 0


def test_pip_refuses_a_renamed_wheel_as_the_note_warns(wheels, host):
    publish(host, "1.0")
    assert "renamed after its build" in wheels("index", "--output", "site").err
    result = pip_install(host)
    assert result.status == 1
    assert "inconsistent version" in result.out + result.err


def test_a_wrong_hash_stops_pip_and_us(wheels, host):
    folder = publish(host, "1.0+{}", digest="0" * 64)
    wheels("index", "--output", "site")
    assert "DO NOT MATCH THE HASHES" in pip_install(host).err
    assert "its hash is not that of" in wheels("index", "--output", "site", "--wheels", folder).err


def test_wheels_that_were_not_renamed_are_not_copied(wheels):
    folder = publish("https://example.com", "1.0+{}")
    assert "renamed" not in wheels("index", "--output", "out", "--wheels", folder).err
    assert not Path("out/files").exists()
    text = Path("out/cu128-torch2.9/my-attn/index.html").read_text()
    assert 'data-requires-python="&gt;=3"' in text


def test_a_page_for_each_combination_with_the_newest_upload(wheels):
    locals_ = ["cu12torch2.6cxx11abiTRUE", "rocm7.0", "torch2.9.0andhigher", "", "cu128torch2.9"]
    save(release("v10", *map(name, locals_)), release("v9", name()))
    result = wheels("index", "--output", "site", "--format", "json")
    assert {row["index"]: row["wheels"] for row in json.loads(result.out)} == dict.fromkeys(
        ["cu12-torch2.6-cxx11abitrue", "rocm7.0", "torch2.9.0andhigher", "any", "cu128-torch2.9"], 1
    )
    assert f'"{address("v10", name())}"' in Path("site/cu128-torch2.9/attn/index.html").read_text()


def test_only_our_stale_pages_are_removed(wheels):
    save(release("v1", name(), name("cu126torch2.9")))
    wheels("index", "--output", "site")
    Path("site/CNAME").write_text("mine")
    save(release("v1", name()))
    assert "stale" in wheels("index", "--output", "site", "--check").err
    assert wheels("index", "--output", "site").status == 0
    assert sorted(os.listdir("site"))[1:] == ["CNAME", "cu128-torch2.9", "index.html"]


@pytest.mark.parametrize(
    ("file", "text", "message"),
    [
        ("index.html", "my home page", "was not written by this command"),
        (".kernelworks-index.json", '{"format_version": 1, "files": ["../a"]}', "damaged"),
    ],
)
def test_other_files_are_left_alone(wheels, file, text, message):
    save(release("v1", name()))
    Path("site").mkdir()
    Path("site", file).write_text(text)
    result = wheels("index", "--output", "site")
    assert (result.status, os.listdir("site"), Path("site", file).read_text()) == (1, [file], text)
    assert message in result.err


def test_markup_stays_text(wheels):
    save(release('v"><script>', name(platform='x_"|]<script>')))
    wheels("index", "--output", "site", "--redirects")
    text = Path("site/cu128-torch2.9/attn/index.html").read_text()
    assert "<script" not in text
    assert "x_&#34;|]&lt;script&gt;.whl</a>" in text
