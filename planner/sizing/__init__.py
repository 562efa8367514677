"""How many GPUs a job needs, for how long and at what cost. docs/sizing.md has the formulas."""
