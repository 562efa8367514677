"""The fault drill of docs/reliability.md."""
