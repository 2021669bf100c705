# Where the precision table is, and where each library states its own support.
# A release that has `precision-support-meta.yaml` beside the table's place names them itself.
# Sources are tried in order; one whose `since` is after the audited version is tried last.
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

  hipblas:
    component: hipBLAS
    sources:
      - repository: ROCm/rocm-libraries
        path: projects/hipblas/docs/reference/data-type-support.rst
        since: "7.0"
      - repository: ROCm/hipBLAS
        path: docs/reference/data-type-support.rst

  hipblaslt:
    component: hipBLASLt
    sources:
      - repository: ROCm/rocm-libraries
        path: projects/hipblaslt/docs/reference/data-type-support.rst
        since: "7.0"
      - repository: ROCm/hipBLASLt
        path: docs/reference/data-type-support.rst

  hipcub:
    component: hipCUB
    sources:
      - repository: ROCm/rocm-libraries
        path: projects/hipcub/docs/api-reference/data-type-support.rst
        since: "7.0"
      - repository: ROCm/hipCUB
        path: docs/api-reference/data-type-support.rst

  hipfft:
    component: hipFFT
    sources:
      - repository: ROCm/rocm-libraries
        path: projects/hipfft/docs/reference/data-type-support.rst
        since: "7.3"
      - repository: ROCm/rocm-libraries
        path: projects/hipfft/docs/reference/hipfft-api-usage.rst
        since: "7.0"
      - repository: ROCm/hipFFT
        path: docs/reference/hipfft-api-usage.rst
      - repository: ROCm/hipFFT
        path: docs/reference/fft-api-usage.rst

  hiprand:
    component: hipRAND
    sources:
      - repository: ROCm/rocm-libraries
        path: projects/hiprand/docs/api-reference/data-type-support.rst
        since: "7.0"
      - repository: ROCm/hipRAND
        path: docs/api-reference/data-type-support.rst
    # The table files random bits under the signed types, and float4 is a vector here.
    aliases: &random_numbers
      unsigned char: int8
      unsigned short: int16
      unsigned int: int32
      unsigned long long: int64
      unsigned long long int: int64
      float4: []

  hipsolver:
    component: hipSOLVER
    sources:
      - repository: ROCm/rocm-libraries
        path: projects/hipsolver/docs/reference/data-type-support.rst
        since: "7.3"
      - repository: ROCm/rocm-libraries
        path: projects/hipsolver/docs/reference/precision.rst
        since: "7.2"
      - repository: ROCm/hipSOLVER
        path: docs/reference/precision.rst

  hipsparse:
    component: hipSPARSE
    sources:
      - repository: ROCm/rocm-libraries
        path: projects/hipsparse/docs/reference/data-type-support.rst
        since: "7.3"
      - repository: ROCm/rocm-libraries
        path: projects/hipsparse/docs/reference/precision.rst
        since: "7.0"
      - repository: ROCm/hipSPARSE
        path: docs/reference/precision.rst

  hipsparselt:
    component: hipSPARSELt
    sources:
      - repository: ROCm/rocm-libraries
        path: projects/hipsparselt/docs/reference/data-type-support.rst
        since: "7.0"
      - repository: ROCm/hipSPARSELt
        path: docs/reference/data-type-support.rst

  hiptensor:
    component: hipTensor
    sources:
      - repository: ROCm/rocm-libraries
        path: projects/hiptensor/docs/api-reference/data-type-support.rst
        since: "7.3"
      - repository: ROCm/rocm-libraries
        path: projects/hiptensor/docs/api-reference/api-reference.rst
        since: "7.2"
      - repository: ROCm/hipTensor
        path: docs/api-reference/api-reference.rst

  migraphx:
    component: AMDMIGraphX
    sources:
      - repository: ROCm/AMDMIGraphX
        path: docs/reference/MIGraphX-data-type-support.rst
        since: "7.3"
      - repository: ROCm/AMDMIGraphX
        path: src/api/include/migraphx/migraphx.h

  miopen:
    component: MIOpen
    sources:
      - repository: ROCm/rocm-libraries
        path: projects/miopen/docs/reference/data_type_support.rst
        since: "7.3"
      - repository: ROCm/rocm-libraries
        path: projects/miopen/docs/reference/datatypes.rst
        since: "7.1"
      - repository: ROCm/MIOpen
        path: docs/reference/datatypes.rst

  rccl:
    component: rccl
    sources:
      - repository: ROCm/rocm-systems
        path: projects/rccl/docs/api-reference/data-type-support.rst
        since: "7.3"
      - repository: ROCm/rccl
        path: src/nccl.h.in
      - repository: ROCm/rocm-systems
        path: projects/rccl/src/nccl.h.in

  rocblas:
    component: rocBLAS
    sources:
      - repository: ROCm/rocm-libraries
        path: projects/rocblas/docs/reference/data-type-support.rst
        since: "7.0"
      - repository: ROCm/rocBLAS
        path: docs/reference/data-type-support.rst

  rocfft:
    component: rocFFT
    sources:
      - repository: ROCm/rocm-libraries
        path: projects/rocfft/docs/reference/data-type-support.rst
        since: "7.3"
      - repository: ROCm/rocm-libraries
        path: projects/rocfft/library/include/rocfft/rocfft.h
        since: "7.0"
      - repository: ROCm/rocFFT
        path: library/include/rocfft/rocfft.h

  rocprim:
    component: rocPRIM
    sources:
      - repository: ROCm/rocm-libraries
        path: projects/rocprim/docs/reference/data-type-support.rst
        since: "7.0"
      - repository: ROCm/rocPRIM
        path: docs/reference/data-type-support.rst

  rocrand:
    component: rocRAND
    sources:
      - repository: ROCm/rocm-libraries
        path: projects/rocrand/docs/api-reference/data-type-support.rst
        since: "7.0"
      - repository: ROCm/rocRAND
        path: docs/api-reference/data-type-support.rst
    aliases: *random_numbers

  rocsolver:
    component: rocSOLVER
    sources:
      - repository: ROCm/rocm-libraries
        path: projects/rocsolver/docs/reference/data_type_support.rst
        since: "7.3"
      - repository: ROCm/rocm-libraries
        path: projects/rocsolver/docs/reference/precision.rst
        since: "7.2"
      - repository: ROCm/rocSOLVER
        path: docs/reference/precision.rst

  rocsparse:
    component: rocSPARSE
    sources:
      - repository: ROCm/rocm-libraries
        path: projects/rocsparse/docs/reference/data_type_support.rst
        since: "7.3"
      - repository: ROCm/rocm-libraries
        path: projects/rocsparse/docs/reference/precision.rst
        since: "7.0"
      - repository: ROCm/rocSPARSE
        path: docs/reference/precision.rst

  rocthrust:
    component: rocThrust
    sources:
      - repository: ROCm/rocm-libraries
        path: projects/rocthrust/docs/reference/rocThrust-data-type-support.rst
        since: "7.3"
      - repository: ROCm/rocm-libraries
        path: projects/rocthrust/docs/data-type-support.rst
        since: "7.0"
      - repository: ROCm/rocThrust
        path: docs/data-type-support.rst

  rocwmma:
    component: rocWMMA
    sources:
      - repository: ROCm/rocm-libraries
        path: projects/rocwmma/docs/reference/data-type-support.rst
        since: "7.3"
      - repository: ROCm/rocm-libraries
        path: projects/rocwmma/docs/api-reference/api-reference-guide.rst
        since: "7.2"
      - repository: ROCm/rocWMMA
        path: docs/api-reference/api-reference-guide.rst

  tensile:
    component: Tensile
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
