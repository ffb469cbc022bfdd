"""Run the benchmarks: all of them, or those named. docs/speed.md has the figures and the method."""

import sys
from importlib import import_module

APP_PARTS = ("launch", "keys", "lag", "idle", "memory")
MODULES = ("sampling", "reading", "model_step", "audit_power")

sys.stdout.reconfigure(line_buffering=True)
for name in sys.argv[1:] or (*APP_PARTS, *MODULES):
    if name in APP_PARTS:
        import_module("tests.bench.app").main([name])
    elif name in MODULES:
        import_module(f"tests.bench.{name}").main()
    else:
        sys.exit(f"choose from {', '.join((*APP_PARTS, *MODULES))}")
