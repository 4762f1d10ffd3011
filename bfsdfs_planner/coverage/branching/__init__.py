"""The tutorial's branching walks."""
