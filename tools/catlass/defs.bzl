"""Runs the kernel generator in a build."""

def generated_kernels(name, arch, outs, shards, spaces = [], selections = [], kernels = None, other_archs = [], families = [], ops = [], **kwargs):
    """A genrule whose outputs lie under `<name>/generated/`.

    Args:
      name: the genrule's name.
      arch: the architecture.
      outs: every file that the back end writes, relative to `generated/`.
      shards: how many files share the kernels.
      spaces: search-space files.
      selections: files written by `select`.
      kernels: a name filter.
      other_archs: the library's other architectures, which a file may be for instead.
      families: files that declare operations and families, with their templates.
      ops: operator lists.
      **kwargs: passed to genrule.

    Returns:
      The outputs' labels, in the order of `outs`.
    """
    tool = Label("//tools/catlass")
    flags = ["--quiet", "--arch=" + arch, "--shards={}".format(shards), "--workspace-dir=$(RULEDIR)/" + name]
    flags += ["--other-arch=" + other for other in other_archs if other != arch]
    inputs = {"families": families, "ops": ops, "selection": selections, "space": spaces}

    # A label may be a filegroup.
    each = "$$(for file in $(execpaths {}); do [[ $$file = *.j2 ]] || echo --{}=$$file; done)"
    flags += [each.format(label, flag) for flag, labels in inputs.items() for label in labels]
    if kernels:
        flags.append("--kernels='{}'".format(kernels.replace("'", "'\\''").replace("$", "$$")))
    files = ["{}/generated/{}".format(name, path) for path in outs]
    native.genrule(
        name = name,
        srcs = spaces + selections + families + ops,
        outs = files,
        cmd = "$(execpath {}) generate {}".format(tool, " ".join(flags)),
        message = "Generating {} kernels".format(arch),
        tools = [tool],
        **kwargs
    )
    return files
