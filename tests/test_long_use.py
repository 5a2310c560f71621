import gc

import psutil

from cuda_pitfalls import lesson
from cuda_pitfalls.support import cache


def test_memory_files_and_cache_stay_flat(tmp_path, monkeypatch):
    lab, process = lesson("lost_update", "simulator"), psutil.Process()
    fixed = lab.source("fixed")
    lab.run()
    monkeypatch.setenv("CUDA_PITFALLS_CACHE", str(tmp_path))
    monkeypatch.setattr(cache, "MAX_BYTES", 2**18)

    def work(edits):
        for edit in edits:
            lab.use(f"{fixed}\n__device__ int edit_{edit};\n")
            for threads in range(1, 11):
                assert not lab.run("yours", threads=threads + edit % 200).wrong.any()
        gc.collect()
        return process.memory_info().rss, process.num_fds()

    memory, files = work(range(70))  # fills the caches in memory
    later_memory, later_files = work(range(70, 270))
    assert later_memory - memory < 12 * 2**20
    assert later_files <= files
    sizes = [sum(file.stat().st_size for file in kind.iterdir()) for kind in tmp_path.iterdir()]
    assert 0 < max(sizes) <= 2**18
