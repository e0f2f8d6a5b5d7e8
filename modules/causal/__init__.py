"""Changes to a running model: ablating neurons and erasing a category."""
