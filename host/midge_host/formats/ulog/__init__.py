"""Flight logs as ULog. `recorded` and `simulated` each make a `FlightLog`, and `topics` writes it in PX4's terms."""
