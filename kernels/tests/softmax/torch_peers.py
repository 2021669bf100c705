def pytorch(kit, case):
    x = kit.random((case["rows"], case["columns"]), "fp32")
    fault = kit.fault(x.softmax(-1), x.double().softmax(-1), "fp32")
    return kit.Candidate("torch.softmax", lambda: x.softmax(-1), fault, 4 * x.numel())
