"""Python's statements, expressions and built-in types, as the tracer follows them."""
