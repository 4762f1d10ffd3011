"""Several robots on one floor: a `Coordinator` for all, and a `Member` beside each mission."""
