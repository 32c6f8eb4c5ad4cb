"""Values as they are known while compiling, and the control flow that carries them."""
