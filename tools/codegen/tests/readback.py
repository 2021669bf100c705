"""Reads facts back from generated C++, using nothing of the generator."""

import re
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Function:
    returns: str
    name: str
    parameters: str
    body: str = ""
    file: str = ""

    @property
    def head(self):
        """The signature without defaults."""
        default = r' = (?:"(?:[^"\\]|\\.)*"|\{[^}]*\}|[^,]+)'
        return self.returns, self.name, re.sub(default, "", self.parameters)


def declarations(path):
    found = re.findall(r"^OP_PLUGIN_HIDDEN (.+?) (\w+)\((.*)\);$", Path(path).read_text(), re.M)
    return [Function(*parts) for parts in found]


def definitions(folder, stem):
    pattern = r"^(\S.*?) (\w+)\((.*)\)\n\{\n((?: .*\n)+)\}$"
    return [
        Function(*parts, path.name)
        for path in sorted(Path(folder).glob(f"{stem}*.cpp"))
        if "Everything" not in path.name
        for parts in re.findall(pattern, path.read_text(), re.M)
    ]


def dispatcher_facts(body):
    calls = dict(re.findall(r"return (op_api|acl_op|lazy_fusion)::(\w+)\(", body))
    locals_ = dict(re.findall(r"const bool (\w+) = .*IsOpInputBaseFormat\((\w+)\)", body))
    test = re.search(r"^    (?:if \((?!lazy)|TORCH_CHECK\((?!!))(.*?)(?:\) \{|,)$", body, re.M)
    terms = test[1].split(" && ") if test else []
    checked = [locals_[term] for term in terms if term in locals_]
    route = {
        ("op_api", "acl_op", "jit", "aclnn_only"): "both_checked",
        ("op_api", "acl_op", "jit"): "both_any_format",
        ("op_api",): "op_api_checked" if checked else "op_api_any_format",
        ("acl_op", "aclnn_only"): "acl_op",
    }[
        (
            *(name for name in calls if name != "lazy_fusion"),
            *["jit"] * ("jit_disabled" in terms),
            *["aclnn_only"] * ("TORCH_CHECK(!c10_npu::IsAclnnOnly()" in body),
        )
    ]
    (kernel,) = set(calls.values())
    replacement = re.search(r'TORCH_WARN_ONCE\(".* Use (.*) instead\."\)', body)
    return {
        "route": route,
        "impl_name": kernel,
        "format_checked": ",".join(checked),
        "dvm": "call" if "lazy_fusion" in calls else "",
        "deprecated": "yes" if "TORCH_WARN_ONCE" in body else "",
        "replacement": replacement[1] if replacement else "",
    }


def adapter_facts(body):
    def first(pattern):
        return match[1] if (match := re.search(pattern, body, re.M)) else ""

    if forward := re.fullmatch(r"    return op_api::(\w+)\((.*)\);\n", body):
        return {"form": "forward", "call": forward[1], "call_args": forward[2]}
    locals_ = dict(re.findall(r"^    (?:auto|at::DimVector) (\w+) = (.*);$", body, re.M))
    allocated = r"Tensor (\w+) = .*without_format\((\w+), (.*)\.options\(\)\.dtype\((\w+)\)\);"
    checks = re.findall(r"check_tensor\(\{(.*)\}, (\w+), (\w+), (\w+)\);", body)
    outputs = [
        {"name": name, "size": locals_[size], "dtype": locals_[dtype], "options_from": source}
        for name, size, source, dtype in re.findall(allocated, body)
    ] + [
        {"name": name, "size": locals_[size], "dtype": locals_[dtype]}
        for _, name, dtype, size in checks
    ]
    names = {
        result: re.search(r"\{(.*)\}", locals_[source])[1] if merged else source
        for merged, result, source in re.findall(r"propagate_names(_if\w+)?\((\w+), (.*)\);", body)
    }
    copies = re.findall(r"copy_scalar_to_device\((\w+)\.item\(\), .*, (.*)\);", body)
    branches = re.findall(r"= (\w+)\.item\(\);\n +EXEC_NPU_CMD\((\w+), (.*)\);", body)
    return {
        "form": "exec",
        "call": first(r"^    EXEC_NPU_CMD\((\w+)"),
        "call_args": first(r"^    EXEC_NPU_CMD\(\w+, (.*)\);"),
        "compat": ",".join(re.findall(r"DO_COMPATIBILITY\((\w+)", body)),
        "new_params": {
            name: text
            for name, text in locals_.items()
            if not re.fullmatch(r"output_(size|dtype)_\d+", name) and "compute_names" not in text
        },
        "outputs": outputs,
        "check_inputs": "|".join({inputs for inputs, *_ in checks}),
        "names": names,
        "integral_identity": first(r"^    if \(at::isIntegralType\((\w+)"),
        "scalar_to_device": {
            name: "PrivateUse1" if "PrivateUse1" in device else device.removesuffix(".device()")
            for name, device in copies
        },
        "scalar_branches": [dict(zip(("param", "call", "args"), b, strict=True)) for b in branches],
        "returns": ",".join(re.findall(r"\b\w+\b(?![(:])", first(r"^    return (.*);"))),
    }
