"""Planning for Nav2's navigator, and driving through its controller."""
