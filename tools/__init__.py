"""Makes this a regular package, which an installed one named `tools` cannot shadow."""
