"""`new`. CI builds what it writes, by following the tutorial."""

import subprocess

import pytest


@pytest.fixture
def new(codegen, tmp_path):
    (checkout := tmp_path / "it's $ours").mkdir()
    (checkout / "kernels").mkdir()
    (checkout / "kernels/module.bzl").touch()
    (checkout / ".bazelversion").write_text("7.6.1\n")
    (checkout / "bazelw").write_text('#!/bin/sh\necho "$@"\n')
    (checkout / "bazelw").chmod(0o755)
    return lambda *arguments: codegen("new", *arguments, "--checkout", checkout)


def test_the_project_finds_its_checkout_and_has_a_valid_list(new, codegen, tmp_path):
    assert new("team/fast-ops").status == 0
    assert 'name = "fast_ops"' in (tmp_path / "team/fast-ops/BUILD.bazel").read_text()
    assert subprocess.check_output(["team/fast-ops/bazelw", "a b"], cwd=tmp_path) == b"a b\n"
    done = codegen("dlpack", "--ops=team/fast-ops/ops.yaml", "--name=m", "--output-dir=out")
    assert done.status == 0, done.err


def test_nothing_is_replaced(new, tmp_path):
    (tmp_path / "acme").mkdir()
    (tmp_path / "acme/ops.yaml").write_text("mine")
    assert "already has ops.yaml" in new("acme").err
    assert [path.read_text() for path in (tmp_path / "acme").iterdir()] == ["mine"]


@pytest.mark.parametrize("folder", ["3d", "class", "int", "numpy", "kernelworks", "tools"])
def test_a_name_that_would_not_build_is_refused(new, tmp_path, folder):
    done = new(folder)
    assert (done.status, "--name" in done.err) == (2, True)
    assert not (tmp_path / folder).exists()
