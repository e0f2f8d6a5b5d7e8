"""Words' annotation and their other forms, language by language."""
