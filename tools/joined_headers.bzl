"""Puts headers into a program, for a compiler that it calls while it runs."""

def joined_headers(name, function, srcs):
    """Makes NAME.cc, where `std::string_view hogpen::FUNCTION()` returns the headers as one text.

    Args:
      name: the rule's name.
      function: the C++ function's name.
      srcs: the headers, each after those that it includes by quotes. Those lines are left out.
    """
    native.genrule(
        name = name,
        srcs = srcs,
        outs = [name + ".cc"],
        cmd = """{
          echo '#include <string_view>'
          echo 'namespace hogpen { std::string_view %s() { return R"joined('
          grep -hv '^#include "' $(SRCS)
          echo ')joined"; } }'
        } > $@""" % function,
    )
