"""What result rows show, judged and put into sentences."""
