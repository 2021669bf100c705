"""A wheel of one module's files."""

def _wheel_impl(ctx):
    name = "{}-{}+{}-cp310-abi3-linux_{}.whl".format(ctx.attr.module, ctx.attr.version, ctx.attr.label, ctx.attr.cpu)
    wheel = ctx.actions.declare_file(name)
    folder = wheel.short_path.removesuffix(name)
    ctx.actions.run(
        executable = ctx.executable._tool,
        arguments = [wheel.path] + [file.short_path.removeprefix(folder) + "=" + file.path for file in ctx.files.srcs],
        inputs = ctx.files.srcs,
        outputs = [wheel],
        mnemonic = "Wheel",
        use_default_shell_env = True,
    )
    return [DefaultInfo(files = depset([wheel]))]

_wheel = rule(
    implementation = _wheel_impl,
    attrs = {name: attr.string(mandatory = True) for name in ["cpu", "label", "module", "version"]} | {
        "srcs": attr.label_list(allow_files = True),
        "_tool": attr.label(default = ":write_wheel", executable = True, cfg = "exec"),
    },
)

def module_wheel(name, **kwargs):
    _wheel(name = name, cpu = select({Label("@platforms//cpu:" + cpu): cpu for cpu in ["aarch64", "x86_64"]}), **kwargs)
