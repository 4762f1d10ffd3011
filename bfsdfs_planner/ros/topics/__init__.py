"""Topics and transforms that several nodes use alike."""
