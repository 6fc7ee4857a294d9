"""From the wanted motion to rotor thrusts."""

__all__ = ["airframe", "controller", "mixer", "pose_hold", "rotor_lag", "rotors", "setpoint", "tuning"]
