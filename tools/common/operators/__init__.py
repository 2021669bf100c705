"""The operator list of `codegen dlpack`, which `catlass` and `bench op` read too."""
