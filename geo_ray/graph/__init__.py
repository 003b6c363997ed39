"""The mention graph: who talks to whom, and what that says about where they are."""
