"""Parallel execution, progress reporting and JIT compilation."""
