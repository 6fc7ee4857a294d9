"""The compiler for the subset. Each pass takes one structure and returns the next:

files --sources--> Sources --lower--> ir.Program --emit, binding--> C
                      \\--------------bytecode, rewrite------------> the Python that stays bytecode
"""
