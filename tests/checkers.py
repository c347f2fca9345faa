"""The file, line and message of each error that a type checker finds."""

import json
import re
import sys

from support import python


def mypy_errors(folder, *files):
    report = python("-m", "mypy", "--strict", *files, cwd=folder).stdout
    return re.findall(r"^(.*?):(\d+): error: (.*)", report, re.MULTILINE)


def pyright_errors(folder, *files):
    options = "--outputjson", "--pythonpath", sys.executable
    report = json.loads(python("-m", "pyright", *options, *files, cwd=folder).stdout)
    return [
        (found["file"], found["range"]["start"]["line"] + 1, found["message"])
        for found in report["generalDiagnostics"]
        if found["severity"] == "error"
    ]
