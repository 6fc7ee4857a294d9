"""`midge view`: the server simulates, and the page only draws."""
