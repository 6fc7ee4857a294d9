"""Finds the types of fields that have no annotation, by running the user's code on kinds in place of values.

What it finds is only a choice of layout. The binding checks each value that set-up code stores, and lowering widens
a field that a tick would overfill, so a wrong guess raises and never changes a result.
"""
