"""How long every kernel takes to compile. Run it after `make test`, whose cache tells the types that are used."""

import time
from importlib import import_module
from pathlib import Path

from numba.core.caching import NullCache
from numba.core.dispatcher import Dispatcher

ROOT = Path(__file__).parents[1]


def main() -> None:
    work = []
    for path in sorted(
        path for top in ("calibration", "rig", "labeling") for path in (ROOT / top).rglob("*.py")
    ):
        if "@kernel" not in path.read_text(encoding="utf-8"):
            continue
        module = import_module(".".join(path.relative_to(ROOT).with_suffix("").parts))
        for name, kernel in vars(module).items():
            if isinstance(kernel, Dispatcher) and not isinstance(kernel._cache, NullCache):
                signatures = {key[0] for key in kernel._cache._cache_file._load_index()}
                if not signatures:
                    print(f"{module.__name__}.{name} has not been run, and is left out.")
                kernel._cache = NullCache()
                work += [(module.__name__, kernel, signature) for signature in signatures]
    seconds: dict[str, float] = {}
    start_s = time.perf_counter()
    for module_name, kernel, signature in work:
        before_s = time.process_time()
        kernel.compile(signature)
        package = ".".join(module_name.split(".")[:2])
        seconds[package] = seconds.get(package, 0) + time.process_time() - before_s
    for package, each_s in seconds.items():
        print(f"{each_s:5.1f} s  {package}")
    wall_s = time.perf_counter() - start_s
    print(f"{len(work)} loops: {sum(seconds.values()):.1f} s of processor time, {wall_s:.1f} s in all")


if __name__ == "__main__":
    main()
