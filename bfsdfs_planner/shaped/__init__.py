"""Planning for robots whose heading matters: a footprint, an offset tool or a turning radius."""
