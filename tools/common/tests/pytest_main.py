"""The entry point of every pytest target."""

import os
import sys

import pytest

if __name__ == "__main__":
    scratch = os.environ["TEST_TMPDIR"]
    os.environ["HOME"] = scratch
    os.environ["HYPOTHESIS_STORAGE_DIRECTORY"] = scratch
    arguments = ["-p", "no:cacheprovider", f"--basetemp={scratch}/pytest", *sys.argv[1:]]
    if report := os.environ.get("XML_OUTPUT_FILE"):
        arguments.append(f"--junitxml={report}")
    if wanted := os.environ.get("TESTBRIDGE_TEST_ONLY"):
        arguments += ["-k", wanted]
    sys.exit(pytest.main(arguments))
