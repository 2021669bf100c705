import functools
import hashlib
import json
import os
import shutil
import subprocess
import sys
import threading
import zipfile
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from importlib.metadata import version
from pathlib import Path
from typing import ClassVar

import pytest
from packaging.version import Version

from tools.common.tests.plugin import run_python

from .support import address, name, release, save


class StaticHost(SimpleHTTPRequestHandler):
    """Serves files, and follows a `_redirects` file as the hosts that know it do."""

    served: ClassVar[list] = []

    def do_GET(self):
        self.served.append(self.path)
        # As a host that negotiates does, for an installer that accepts JSON.
        if Path(self.directory, "negotiate").exists() and self.path.endswith("/"):
            self.path += "index.json"
        rules = Path(self.directory, "_redirects")
        for rule in rules.read_text().splitlines() if rules.exists() else []:
            source, target, status = rule.split()
            if source == self.path:
                self.send_response(int(status))
                self.send_header("Location", target)
                return self.end_headers()
        return super().do_GET()

    def guess_type(self, path):
        is_json = path.endswith(".json")
        return "application/vnd.pypi.simple.v1+json" if is_json else super().guess_type(path)

    def log_message(self, *_):
        pass


@pytest.fixture
def host(tmp_path):
    StaticHost.served.clear()
    handler = functools.partial(StaticHost, directory=tmp_path / "site")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def publish(host, version_inside, digest=None):
    """Builds two wheels, for CUDA 12.8 and for the CPU, and serves them as a release."""
    (folder := Path("site/releases/download/v1")).mkdir(parents=True)
    locals_ = ["cu128torch2.9", "cpu"]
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
        asset["created_at"] = "2026-01-02T03:04:05+01:00"
    save(listing)
    return folder


def pip_install(host, index="cu128-torch2.9"):
    return run_python(
        *("-m", "pip", "--isolated", "--disable-pip-version-check", "--no-cache-dir", "install"),
        *("--index-url", f"{host}/{index}/", "--target", "installed", "my-attn"),
        env={"PIP_CONFIG_FILE": os.devnull, "no_proxy": "127.0.0.1"},
    )


def uv(host, index, *words):
    if not (program := shutil.which("uv")):
        pytest.skip("uv is not installed")
    flags = ["--no-cache", "--python", sys.executable, "--index-url", f"{host}/{index}/"]
    environment = {"PATH": os.defpath, "no_proxy": "127.0.0.1", "HOME": os.getcwd()}
    command = [program, "--no-config", "pip", *words, *flags]
    subprocess.run(command, env=environment, check=True, capture_output=True)


SERVING = [("1.0", []), ("1.0", ["--redirects"]), ("1.0+{}", ["--copy-all"])]


@pytest.mark.parametrize("negotiate", [False, True])
@pytest.mark.parametrize(("version_inside", "flags"), SERVING)
def test_uv_resolves_without_a_wheel_and_installs_the_right_one(
    wheels, host, version_inside, flags, negotiate
):
    folder = publish(host, version_inside)
    assert wheels("index", "--output", "site", "--wheels", folder, *flags).status == 0
    if negotiate:
        Path("site/negotiate").touch()
    Path("wanted.txt").write_text("my-attn")
    uv(host, "cu128-torch2.9", "compile", "wanted.txt", "--exclude-newer", "2026-02-01")
    assert [path.rpartition(".")[2] for path in StaticHost.served[1:]] == ["metadata"]
    uv(host, "cpu", "install", "--target", "a", "my-attn")
    uv(host, "cu128-torch2.9", "install", "--target", "b", "my-attn==1.0+cu128torch2.9")
    assert [Path(each, "my_attn.py").read_text() for each in "ab"] == ["# cpu", "# cu128torch2.9"]


@pytest.mark.skipif(Version(version("pip")) < Version("23.2"), reason="pip lacks PEP 714")
def test_pip_reads_the_json_and_downloads_one_wheel(wheels, host):
    wheels("index", "--output", "site", "--wheels", publish(host, "1.0"))
    Path("site/negotiate").touch()
    assert pip_install(host, "cpu").status == 0
    assert Path("installed/my_attn.py").read_text() == "# cpu"
    assert sum(path.endswith(".whl") for path in StaticHost.served) == 1


def test_json_has_sizes_and_dates_and_metadata_only_where_it_can_be_fetched(wheels):
    folder = publish("https://example.com", "1.0+{}")
    file = next(folder.glob("*cpu*"))

    def page_with(*flags):
        wheels("index", "--output", "out", *flags)
        html = Path("out/cpu/my-attn/index.html").read_text()
        page = json.loads(Path("out/cpu/my-attn/index.json").read_text())
        assert ("data-core-metadata" in html) == ("core-metadata" in page["files"][0])
        return page

    assert page_with()["meta"] == {"api-version": "1.0"}
    assert page_with("--wheels", folder) == {
        "meta": {"api-version": "1.1"},
        "name": "my-attn",
        "versions": ["1.0+cpu"],
        "files": [
            {
                "filename": file.name,
                "url": address("v1", file.name, "https://example.com/releases"),
                "hashes": {"sha256": hashlib.sha256(file.read_bytes()).hexdigest()},
                "requires-python": ">=3",
                "size": file.stat().st_size,
                "upload-time": "2026-01-02T02:04:05Z",
            }
        ],
    }
    (served,) = page_with("--wheels", folder, "--copy-all")["files"]
    metadata = Path(f"out/files/cpu/{file.name}.metadata").read_bytes()
    assert served["core-metadata"] == {"sha256": hashlib.sha256(metadata).hexdigest()}


def linked(index, project="attn"):
    page = json.loads(Path("site", index, project, "index.json").read_text())
    return [file["url"] for file in page["files"]]


def test_kinds_never_share_a_page_and_a_short_address_serves_one_kind(wheels):
    plain, cpu, arch = name(""), name("pt28cpu", of="ops-1"), name("cu128sm86", of="fast-1")
    both = [name(f"cu128sm{number}", of="two-1") for number in (86, 90)]
    save(release("v1", plain, cpu, arch, *both), release("v1-rocm7.0", plain))
    wheels("index", "--output", "site")
    assert (linked("any"), linked("rocm7.0")) == (
        [address("v1", plain)],
        [address("v1-rocm7.0", plain)],
    )
    assert linked("cpu-torch2.8", "ops") == linked("torch2.8", "ops") == [address("v1", cpu)]
    assert linked("cu128-sm86", "fast") == linked("cu128", "fast") == [address("v1", arch)]
    assert linked("cu128-sm90", "two") == [address("v1", both[1])]
    assert not Path("site/cu128/two").exists()


def test_of_two_files_with_one_name_the_later_is_listed_unless_they_may_be_two_builds(wheels):
    file = name("")
    save(
        release("v9", file, published_at="2026-01-01"),
        release("v1", file, published_at="2026-02-01"),
    )
    assert wheels("index", "--output", "site").status == 0
    assert linked("any") == [address("v1", file)]
    save(release("v1-orin", file), release("v2-thor", file))
    assert wheels("index", "--output", "site", "--prune").status == 0
    assert [linked("orin"), linked("thor")] == [[address(t, file)] for t in ("v1-orin", "v2-thor")]
    assert not Path("site/any").exists()
    save(release("latest", file), release("stable", file))
    assert "is the later upload" in wheels("index", "--output", "other").err


def site_files():
    return {path: path.read_bytes() for path in Path("site").rglob("*") if path.is_file()}


def as_first_released():
    path = Path("site/.kernelworks-index.json")
    path.write_text(
        json.dumps({"format_version": 1, "files": json.loads(path.read_text())["files"]})
    )


@pytest.mark.parametrize("age", [lambda: None, as_first_released])
@pytest.mark.parametrize(
    "later", [name(of="attn-2"), name("cu130torch2.9"), name(), name(of="b-1")]
)
def test_earlier_releases_stay_until_they_are_pruned(wheels, later, age):
    run = functools.partial(wheels, "index", "--output", "site", "--not-renamed")
    save(release("v1", name()))
    assert run().status == 0
    age()
    before = site_files()
    save(release("v2", later), path="v2.json")
    result = run("--assets", "v2.json")
    assert (result.status, site_files()) == (1, before)
    assert f"such as {name()}, would leave the index" in result.err
    assert run("--assets", "assets.json", "v2.json").status == 0
    assert run("--assets", "v2.json", "--prune").status == 0
    assert not any(b"/v1/" in content for content in site_files().values())


def test_copies_stay_when_their_downloads_are_not_given_again(wheels):
    assert (
        wheels("index", "--output", "site", "--wheels", publish("https://a.test", "1.0")).status
        == 0
    )
    before = site_files()
    assert (wheels("index", "--output", "site", "--not-renamed").status, site_files()) == (
        1,
        before,
    )


@pytest.mark.parametrize("file", ["_redirects", "index.html", "cu128-torch2.9/attn/index.json"])
def test_an_edit_to_our_file_is_kept_unless_forced(wheels, file):
    run = functools.partial(wheels, "index", "--output", "site", "--redirects")
    save(release("v1", name()))
    assert run().status == 0
    path = Path("site", file)
    path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    assert run().status == 0
    path.write_text(edited := path.read_text() + " ")
    assert (run().status, path.read_text()) == (1, edited)
    assert run("--force").status == 0
    assert path.read_text() != edited


def test_a_download_is_never_guessed_to_be_one_of_two_builds(wheels):
    file = next(publish("https://example.com", "1.0").glob("*cpu*"))
    Path("dl/v1-cpu").mkdir(parents=True)
    plain = file.name.replace("+cpu", "")
    save(release("v1-cpu", plain), release("v1-cu124", plain))
    shutil.copy(file, f"dl/{plain}")
    flags = ("index", "--output", "out", "--wheels", "dl", "--copy-all")
    assert "put it in a folder named by its tag" in wheels(*flags).err
    shutil.move(f"dl/{plain}", "dl/v1-cpu")
    assert "are not in --wheels to copy" in wheels(*flags).err
    assert not Path("out").exists()
    shutil.copytree("dl/v1-cpu", "dl/v1-cu124")
    assert wheels(*flags).status == 0
    assert sorted(os.listdir("out/files")) == ["cpu", "cu124"]


def test_a_damaged_wheel_is_read_or_named(wheels):
    folder = publish("https://example.com", "1.0")
    file = next(folder.glob("*cpu*"))
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(
            "a.dist-info/METADATA", "Version: 1.0\nRequires-Dist: torch==2.9; os_name\n"
        )
    save(release("v1", file.name))
    whole, refused = file.read_bytes(), 0
    for place in range(0, len(whole), 2):
        file.write_bytes(whole[:place] + b"\x09" + whole[place + 1 :])
        result = wheels("index", "--output", "out", "--wheels", folder)
        refused += result.status
        assert result.status == 0 or result.err.startswith(f"{file}: error: not a usable wheel")
    assert refused > 20


@pytest.mark.parametrize("renames", range(1, 8))
def test_a_killed_run_blocks_no_other(wheels, monkeypatch, renames):
    save(release("v1", name("cu126torch2.9")))
    wheels("index", "--output", "site")
    save(release("v1", name()))
    left, rename = iter(range(renames)), Path.replace

    def dying(source, target):
        if next(left, None) is None:
            raise OSError(5, "killed")
        return rename(source, target)

    with monkeypatch.context() as patched:
        patched.setattr(Path, "replace", dying)
        wheels("index", "--output", "site", "--prune")
    save(release("v1", name(), name(of="attn-2")))
    assert wheels("index", "--output", "site", "--prune", "--not-renamed").status == 0
    assert not Path("site/cu126-torch2.9").exists()


@pytest.mark.parametrize(
    ("version_inside", "flags"),
    [
        ("1.0+{}", ["--not-renamed"]),
        ("1.0", ["--wheels", "site/releases/download/v1"]),
        ("1.0", ["--redirects"]),
    ],
)
def test_pip_installs_the_wheel_of_the_page(wheels, host, version_inside, flags):
    publish(host, version_inside)
    assert wheels("index", "--output", "site", *flags).status == 0
    result = pip_install(host)
    assert result.status == 0, result
    assert Path("installed/my_attn.py").read_text() == "# cu128torch2.9"
    assert wheels("index", "--output", "site", "--check", *flags).status == 0


def test_pip_refuses_a_renamed_wheel_so_a_label_that_was_not_read_fails(wheels, host):
    publish(host, "1.0")
    result = wheels("index", "--output", "site")
    assert result.status == 1
    assert "--wheels FOLDER or --redirects" in result.err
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
    result = wheels("index", "--output", "site", "--not-renamed", "--format", "json")
    assert {row["index"]: row["wheels"] for row in json.loads(result.out)} == dict.fromkeys(
        ["cu12-torch2.6-cxx11abitrue", "rocm7.0", "torch2.9.0andhigher", "any", "cu128-torch2.9"], 1
    )
    assert f'"{address("v10", name())}"' in Path("site/cu128-torch2.9/attn/index.html").read_text()


def test_only_our_stale_pages_are_removed(wheels):
    save(release("v1", name(), name("cu126torch2.9")))
    wheels("index", "--output", "site")
    Path("site/CNAME").write_text("mine")
    save(release("v1", name()))
    assert "stale" in wheels("index", "--output", "site", "--prune", "--check").err
    assert wheels("index", "--output", "site", "--prune", "--not-renamed").status == 0
    assert sorted(os.listdir("site"))[1:] == ["CNAME", "cu128-torch2.9", "index.html"]


@pytest.mark.parametrize(
    ("file", "text", "message"),
    [
        ("index.html", "my home page", "cannot make again"),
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


def dist(version_inside="1.0+{}"):
    """The two wheels of `publish`, as a build leaves them."""
    Path("dist").mkdir()
    for wheel in publish("http://unused.invalid", version_inside).iterdir():
        wheel.rename(Path("dist", wheel.name))
    shutil.rmtree("site")
    Path("assets.json").unlink()
    Path("dist/notes.txt").write_text("no wheel")


@pytest.mark.parametrize("version_inside", ["1.0+{}", "1.0"])
def test_a_folder_of_wheels_becomes_a_site_that_serves_them(wheels, host, version_inside, tmp_path):
    dist(version_inside)
    if version_inside == "1.0":
        variant = name("", "py3-none", "any-avx2", "my_attn-1.0")
        shutil.copy(next(Path("dist").glob("*cpu*")), Path("dist", variant))
    assert wheels("index", "--dist", "dist", "--output", "site").status == 0
    assert not any(str(tmp_path).encode() in data for data in site_files().values())
    shutil.rmtree("dist")
    assert pip_install(host).status == 0
    assert Path("installed/my_attn.py").read_text() == "# cu128torch2.9"


def test_with_a_base_address_the_files_are_linked_with_their_hashes(wheels, host):
    dist()
    done = wheels("index", "--dist", "dist", "--base-url", f"{host}/v1/", "--output", "site")
    assert (done.status, list(Path("site").rglob("*.whl"))) == (0, [])
    shutil.copytree("dist", "site/v1")
    assert pip_install(host, "cpu").status == 0
    assert Path("installed/my_attn.py").read_text() == "# cpu"
    assert "#sha256=" in Path("site/cpu/my-attn/index.html").read_text()


@pytest.mark.parametrize("change", [Path.unlink, lambda p: p.write_bytes(p.read_bytes() + b" ")])
def test_the_only_copy_of_a_wheel_is_not_lost_to_a_later_folder(wheels, change):
    dist()
    command = "index", "--dist", "dist", "--output", "site"
    assert wheels(*command).status == wheels(*command, "--check").status == 0
    before = site_files()
    change(next(Path("dist").glob("*cpu*")))
    assert ("--prune" in wheels(*command).err, site_files()) == (True, before)
    assert (wheels(*command, "--prune").status, site_files() != before) == (0, True)


def test_pick_takes_a_file_of_the_folder_before_an_upload_of_its_name(wheels):
    dist()
    file = next(Path("dist").absolute().glob("*cu128*"))
    save(release("v9", file.name, published_at="2099-01-01T00:00:00Z"))
    user = "--python-version", "3.12", "--platform", "linux_x86_64", "--torch", "2.9+cu128"
    done = wheels("pick", "--dist", "dist", "--assets", "assets.json", *user)
    assert done.out == f"pip install {file.as_uri()}\n"
