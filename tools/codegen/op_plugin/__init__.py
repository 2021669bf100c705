"""The generator for op-plugin's operator list: dispatchers and adapters for torch_npu."""
