"""What the compiler has in place of Python's built-ins, `math`, NumPy and random generators.

Most of it is plain Python, which is traced as a user's code is. The modules that take a Tracer
have what that builds on.
"""
