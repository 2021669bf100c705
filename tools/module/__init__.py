"""What the targets of `kernel_module` run."""
