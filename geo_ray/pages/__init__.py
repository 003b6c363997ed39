"""What people look at: the two HTML pages, and the plots of sweeps."""
