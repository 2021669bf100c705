def declare(flags):
    flags.shapes("softmax", "ROWSxCOLUMNS", "softmaxes of rows (default: {})", [(64, 4096)])


def plan(sweep):
    for rows, columns in sweep.shapes("softmax"):
        flags = {"rows": rows, "columns": columns}
        label, work = f"{rows}x{columns}", 4 * rows * columns
        sweep.add("softmax", label, work, flags, lambda peers: [peers.on_torch("pytorch")])
