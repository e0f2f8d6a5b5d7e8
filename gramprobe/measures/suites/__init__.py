"""Published test suites: their files, their scoring and their figures."""
