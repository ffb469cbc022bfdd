"""Run the benchmarks: all of them, or those named. docs/speed.md has the figures and the method."""

import sys
from importlib import import_module

APP_PARTS = ("launch", "keys", "lag", "idle", "memory")
MODULES = ("sampling", "reading", "model_step", "answers", "diff")
ONLY_BY_NAME = ("audit_power",)  # error rates, not speed, and it takes a quarter of an hour

sys.stdout.reconfigure(line_buffering=True)
for name in sys.argv[1:] or (*APP_PARTS, *MODULES):
    if name in APP_PARTS:
        import_module("tests.bench.app").main([name])
    elif name in MODULES + ONLY_BY_NAME:
        import_module(f"tests.bench.{name}").main()
    else:
        sys.exit(f"choose from {', '.join((*APP_PARTS, *MODULES, *ONLY_BY_NAME))}")
