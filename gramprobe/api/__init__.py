"""The public functions, a file for each. Importing one loads no torch."""
