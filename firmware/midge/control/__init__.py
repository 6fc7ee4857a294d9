"""From the wanted motion to rotor thrusts."""
