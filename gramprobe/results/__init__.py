"""Result rows: their files, queries over them, and what a function returns."""
