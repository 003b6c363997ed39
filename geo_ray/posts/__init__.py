"""Any archive to one schema of posts; posts to users; geotags to labels."""
