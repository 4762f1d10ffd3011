"""What drives and watches a robot from outside, for the launch tests and the benchmarks."""
