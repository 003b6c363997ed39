"""What `locate` keeps between runs, so that it does only the work that is new."""
