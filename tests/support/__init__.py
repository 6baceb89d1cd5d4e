"""Tables and literal algorithms that the tests share with the benchmarks."""
