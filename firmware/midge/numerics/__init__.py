"""Mathematics for estimation and control."""
