"""Runs pytest in the Python that KERNELWORKS_TORCH_PYTHON names, lending it our pytest."""

import os
import sys

if __name__ == "__main__":
    scratch = os.environ["TEST_TMPDIR"]
    lent = [folder for folder in sys.path if folder.endswith("site-packages")]
    program = f"import sys; sys.path += {lent!r}; import pytest; sys.exit(pytest.main())"
    python = os.environ.get("KERNELWORKS_TORCH_PYTHON") or "python3"
    # Outside a sandbox, pytest would find the checkout's settings, and import its source tree.
    arguments = ["-ra", "-c", os.devnull, "--rootdir=.", "-p", "no:cacheprovider"]
    arguments += [f"--basetemp={scratch}/pytest", *sys.argv[1:]]
    environment = os.environ | {
        "HOME": scratch,
        # Idle OpenMP threads would spin on the cores of the tests that run beside this one.
        "OMP_WAIT_POLICY": "PASSIVE",
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
        "PYTHONDONTWRITEBYTECODE": "1",
        "PYTHONPATH": os.getcwd(),
        "TORCHINDUCTOR_CACHE_DIR": f"{scratch}/inductor",
        "TORCHINDUCTOR_COMPILE_THREADS": "1",
    }
    os.execvpe(python, [python, "-c", program, *arguments], environment)
