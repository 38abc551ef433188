"""Usage: python __main__.py PACKAGE VERSION OUTPUT. Progress goes to standard output as `done total`."""

import importlib.util
import json
import os
import sys
import warnings


def main() -> None:
    package, version, output = sys.argv[1:]
    # Load this folder under a name of its own, and keep its files from shadowing the package's imports.
    folder = os.path.dirname(os.path.abspath(__file__))
    sys.path[:] = [entry for entry in sys.path if os.path.realpath(entry) != os.path.realpath(folder)]
    spec = importlib.util.spec_from_file_location("_reflect", os.path.join(folder, "__init__.py"))
    assert spec is not None
    sys.modules["_reflect"] = importlib.util.module_from_spec(spec)
    walk = importlib.import_module("_reflect.walk")

    progress = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # packages print as they are imported
    del sys.argv[1:]
    warnings.simplefilter("ignore")
    graph = walk.describe(package, lambda done, total: print(done, total, file=progress, flush=True))
    with open(output, "w", encoding="utf-8") as file:
        json.dump({"package": package, "version": version, **graph}, file)
    os._exit(0)  # a thread that the package started must not keep us waiting


if __name__ == "__main__":
    main()
