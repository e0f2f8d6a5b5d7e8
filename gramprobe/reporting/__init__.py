"""The HTML report, its figures and its tables, all from `results.csv` files."""
