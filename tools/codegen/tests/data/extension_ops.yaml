# An out-of-tree package. test_registration.py builds it, and loads it into PyTorch.
all_version: [v2.13]
custom:
  - func: halve.out(Tensor self, Tensor other, *, Tensor(a!) out) -> Tensor(a!)
    op_api: all_version
    acl_op: all_version
    gen_opapi:
      cpu_scalar_h2d: [other]
      out: {size: self, dtype: "at::native::result_type(self, other)"}
      exec: aclnnHalve

  - func: halve(Tensor self, Tensor other) -> Tensor
    op_api: all_version
    gen_opapi: {structured_inherit: halve.out}

  - func: halve_(Tensor(a!) self, Tensor other) -> Tensor(a!)
    op_api: all_version
    gen_opapi: {structured_inherit: halve.out}

  - func: 'top(Tensor[] parts, Tensor? mask=None, int count=2, str mode="a\\b") -> (Tensor, Tensor)'
    op_api: all_version
    tags: [nondeterministic_seeded]
    gen_opapi:
      new_params:
        launch_only: op_plugin::utils::not_for_meta()
        rows: parts[0].size(0)
        total: rows * static_cast<int64_t>(parts.size())
      values: {size: "{total, count}", dtype: "parts[0]"}
      places: {size: "{}", dtype: at::kLong}
      exec: aclnnTop, parts, launch_only, values, places

  - func: project(Tensor x, Tensor weight, int extra=0) -> Tensor
    op_api: all_version
    gen_opapi:
      out: {size: "{x.size(0), weight.size(1) / 2 + extra}", dtype: x}
      exec: aclnnProject

  - func: ramp(int steps, Device? device=None) -> Tensor
    op_api: all_version
    gen_opapi:
      out: {size: "{steps}", dtype: at::kFloat}
      exec: aclnnRamp

  - func: by_hand(Tensor self, Tensor other, Tensor(a!)? log=None) -> int
    op_api: all_version
    device_check: NoCheck
