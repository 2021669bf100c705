# Every route and every adapter step. dispatch_test.cc defines the kernels, and runs them.
all_version: [v2.1, v2.7, v2.10, v2.13]
official:
  - func: blend(Tensor self, Tensor? mask=None, Tensor[] extra=[], Scalar alpha=1) -> Tensor
    acl_op: all_version
    op_api: all_version

  - func: blend.out(Tensor self, int steps=2, *, Tensor(a!) out) -> Tensor(a!)
    acl_op: all_version
    op_api: [v2.7, newest]
    sparse: [v2.7, newest]

  - func: relayout(Tensor self) -> Tensor
    acl_op: all_version
    op_api: all_version
    internal_format_opapi: all_version
    dvm: [v2.10, newest]

  - func: pick(Tensor self, Tensor?[] indices) -> Tensor
    op_api: all_version
    dvm: all_version

  - func: compact(Tensor self) -> Tensor
    sparse: all_version

  - func: stretch(Tensor self, int[] size) -> Tensor
    op_api: v2.1

  - func: stretch(Tensor self, SymInt[2] size=3) -> Tensor
    op_api: [v2.7, newest]

  - func: retired(Tensor self) -> Tensor
    acl_op: v2.1, v2.7

  - func: soften(Tensor self) -> Tensor
    op_api: all_version
    structured_delegate: soften.out

  - func: soften.out(Tensor self, *, Tensor(a!) out) -> Tensor(a!)
    op_api: all_version
    structured: true
    gen_opapi:
      exec: aclnnSoften

  - func: whole.out(Tensor self, *, Tensor(a!) out) -> Tensor(a!)
    acl_op: all_version
    op_api: all_version
    gen_opapi:
      integral_identity_tensor: self
      out:
        size: self
        dtype: self
        name: self
      exec: aclnnWhole

  - func: whole(Tensor self) -> Tensor
    acl_op: all_version
    op_api: all_version
    gen_opapi:
      structured_inherit: whole.out

  - func: whole_(Tensor(a!) self) -> Tensor(a!)
    op_api: all_version
    gen_opapi:
      structured_inherit: whole.out

  - func: mix(Tensor self, Tensor other, Tensor weight) -> Tensor
    acl_op: all_version
    op_api: all_version
    gen_opapi:
      cpu_scalar_h2d: [other]
      cpu_scalar_op:
        - param: weight
          exec: aclnnMixScalar
      out:
        size: larger_size(self, other)
        dtype: at::native::result_type(self, other)
        name: self, other
      exec: aclnnMix

custom:
  - func: anywhere(Tensor self) -> Tensor
    op_api: all_version
    internal_format_opapi: all_version
    exposed: [v2.7, newest]
    tags: nondeterministic_seeded

  - func: compiled(Tensor self) -> Tensor
    acl_op: all_version

  - func: renamed(Tensor self) -> Tensor
    op_api: all_version
    impl_name: renamed_kernel

  - func: device_count() -> int
    op_api: all_version

  - func: reset(int jit_disabled) -> ()
    acl_op: all_version
    op_api: all_version

  - func: extremes(Tensor[] parts, Tensor?[] masks, str mode='low') -> (Tensor, Tensor)
    op_api: all_version
    gen_opapi:
      new_params:
        mode_code: 'mode == "low" ? 0 : 1'
        label: '"extremes"'
      values:
        size: counted_size(parts[0])
        dtype: parts[0]
        name: parts[0], parts[0]
      positions:
        size: counted_size(parts[0])
        dtype: at::kLong
        name: parts[0], parts[0]
      exec: aclnnExtremes, parts, mode_code, label, values, positions

  - func: swap.out(Tensor self, *, Tensor(a!) left, Tensor(b!) right) -> (Tensor(a!), Tensor(b!))
    op_api: all_version
    gen_opapi:
      left:
        size: '{right.numel(), 2}'
      exec: aclnnSwap

  - func: ramp(int steps, Device? device=None) -> Tensor
    op_api: all_version
    gen_opapi:
      out:
        size: '{steps}'
        dtype: at::kFloat
      exec: aclnnRamp

  - func: tally(Tensor self, Tensor(a!) total) -> Tensor
    op_api: all_version
    gen_opapi:
      out:
        size: self
        dtype: total
      exec: aclnnTally

  - func: record(Tensor self, Tensor(a!) log) -> ()
    op_api: all_version
    gen_opapi:
      exec: aclnnRecord

symint:
  - func: stretch(Tensor self, SymInt[2] size=3) -> Tensor
    op_api: [v2.7, newest]

quant:
  - func: scale_of(Tensor self) -> float
    acl_op: all_version

autograd:
  - func: gate(Tensor self) -> Tensor
    op_api: [v2.7, newest]
