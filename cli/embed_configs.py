"""Usage: embed_configs.py OUTPUT FILE...

Writes the C++ source of shipped_configs.h. Each FILE lies under a folder named configs.
"""

import sys
from pathlib import Path


def _entry(file: Path) -> str:
    name = file.with_suffix("").as_posix().rpartition("configs/")[2]
    text = "".join(f"\\{byte:03o}" for byte in file.read_bytes())
    return f'{{"{name}", "{text}"}},\n'


def main(output: Path, files: list[Path]) -> None:
    entries = "".join(_entry(file) for file in files if file.suffix == ".yaml")
    output.write_text(
        '#include "cli/shipped_configs.h"\n'
        "std::map<std::string, std::string> hogpen::ShippedConfigs() {\n"
        f"return {{\n{entries}}}; }}\n"
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]), [Path(path) for path in sys.argv[2:]])
