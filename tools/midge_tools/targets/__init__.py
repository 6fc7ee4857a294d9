"""What a program is compiled for: chips, their back ends, and board files."""
