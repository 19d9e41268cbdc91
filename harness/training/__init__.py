"""One optimizer meets one problem."""
