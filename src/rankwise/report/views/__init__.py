"""What each result says, in the terminal and on its page."""
