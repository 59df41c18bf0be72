"""Column alignment, scale checks, imputation and linear models of electrode potentials."""
