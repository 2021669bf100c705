# Where the precision table is, and where each library states its own support.
# A release that has `precision-support-meta.yaml` beside the table's place names them itself.
# Sources are tried in order; one whose `since` is after the audited version is tried last.
# A library is listed under its component's name, whose lower case is its tag, unless it has both.
#
# Most libraries need no `sources`, because they follow one pattern: their `page` was in the
# repository of their component, `moved` to projects/TAG of rocm-libraries in that release (7.0
# unless given), and may have a `newer_page` there since 7.3. Only this file has those three keys.
format_version: 1

table:
  - repository: ROCm/ROCm
    path: docs/data/reference/precision-support/precision-support.yaml
  - repository: ROCm/legacy-rocm-build
    path: docs/data/reference/precision-support/precision-support.yaml

libraries:
  composable-kernel:
    component: composable_kernel
    sources:
      - repository: ROCm/rocm-libraries
        path: projects/composablekernel/docs/reference/Composable_Kernel_data_type_support.rst
        since: "7.3"
      - repository: ROCm/composable_kernel
        path: docs/reference/Composable_Kernel_supported_scalar_types.rst
      - repository: ROCm/rocm-libraries
        path: projects/composablekernel/docs/reference/Composable_Kernel_supported_scalar_types.rst

  hipBLAS:
    page: docs/reference/data-type-support.rst

  hipBLASLt:
    page: docs/reference/data-type-support.rst

  hipCUB:
    page: docs/api-reference/data-type-support.rst

  hipFFT:
    page: docs/reference/hipfft-api-usage.rst
    newer_page: docs/reference/data-type-support.rst
    sources:
      - repository: ROCm/hipFFT
        path: docs/reference/fft-api-usage.rst

  hipRAND:
    page: docs/api-reference/data-type-support.rst
    # The table files random bits under the signed types, and float4 is a vector here.
    aliases: &random_numbers
      unsigned char: int8
      unsigned short: int16
      unsigned int: int32
      unsigned long long: int64
      unsigned long long int: int64
      float4: []

  hipSOLVER:
    moved: "7.2"
    page: docs/reference/precision.rst
    newer_page: docs/reference/data-type-support.rst

  hipSPARSE:
    page: docs/reference/precision.rst
    newer_page: docs/reference/data-type-support.rst

  hipSPARSELt:
    page: docs/reference/data-type-support.rst

  hipTensor:
    moved: "7.2"
    page: docs/api-reference/api-reference.rst
    newer_page: docs/api-reference/data-type-support.rst

  migraphx:
    component: AMDMIGraphX
    sources:
      - repository: ROCm/AMDMIGraphX
        path: docs/reference/MIGraphX-data-type-support.rst
        since: "7.3"
      - repository: ROCm/AMDMIGraphX
        path: src/api/include/migraphx/migraphx.h

  MIOpen:
    moved: "7.1"
    page: docs/reference/datatypes.rst
    newer_page: docs/reference/data_type_support.rst

  rccl:
    sources:
      - repository: ROCm/rocm-systems
        path: projects/rccl/docs/api-reference/data-type-support.rst
        since: "7.3"
      - repository: ROCm/rccl
        path: src/nccl.h.in
      - repository: ROCm/rocm-systems
        path: projects/rccl/src/nccl.h.in

  rocBLAS:
    page: docs/reference/data-type-support.rst

  rocFFT:
    page: library/include/rocfft/rocfft.h
    newer_page: docs/reference/data-type-support.rst

  rocPRIM:
    page: docs/reference/data-type-support.rst

  rocRAND:
    page: docs/api-reference/data-type-support.rst
    aliases: *random_numbers

  rocSOLVER:
    moved: "7.2"
    page: docs/reference/precision.rst
    newer_page: docs/reference/data_type_support.rst

  rocSPARSE:
    page: docs/reference/precision.rst
    newer_page: docs/reference/data_type_support.rst

  rocThrust:
    page: docs/data-type-support.rst
    newer_page: docs/reference/rocThrust-data-type-support.rst

  rocWMMA:
    moved: "7.2"
    page: docs/api-reference/api-reference-guide.rst
    newer_page: docs/reference/data-type-support.rst

  Tensile:
    sources:
      - repository: ROCm/rocm-libraries
        path: shared/tensile/docs/src/reference/precision-support.rst
        since: "7.0"
      - repository: ROCm/Tensile
        path: docs/src/reference/precision-support.rst
    aliases:
      D: float64
      S: float32
      H: float16
      B: bfloat16
      X: tensorfloat32
      Z: cfloat64
      C: cfloat32
      I: int32
      B8: float8 (E5M2)
      F8B8: [float8 (E4M3), float8 (E5M2)]
      B8F8: [float8 (E5M2), float8 (E4M3)]
      4xi8: int8
