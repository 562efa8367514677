"""The speed targets of docs/performance.md, measured against real processes on loopback."""
