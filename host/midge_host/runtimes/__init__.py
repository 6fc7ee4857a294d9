"""The places where firmware runs.

Objects are made, and live, on CPython. A compiled runtime copies all that a tick can reach across as bits, runs the
tick, and copies the changes back, so it keeps no state of its own and every runtime starts from the same bits.
A session puts off the copying back, for a closed loop.
"""
