"""Drivers and installs that the tests' machine lacks. All of them are mocks."""

import ctypes
import sys
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import Mock

import pytest
from cuda import pathfinder

from cuda_pitfalls import NoGpuError, doctor
from cuda_pitfalls.compiler import nvrtc, toolkit
from cuda_pitfalls.gpu import driver, pool, worker
from cuda_pitfalls.work.card import T4

MIB = 2**20
WHEELS_12 = """cuda_nvrtc/lib/libnvrtc.so.12 cuda_runtime/include/cuda_fp16.h
    cuda_cccl/include/cub/cub.cuh cuda_nvcc/include/crt/mma.h"""
BARE_13 = "cu13/lib/libnvrtc.so.13 cu13/include/cuda_fp16.h"
WHEELS_13 = f"{BARE_13} cu13/include/cccl/cub/cub.cuh cu13/include/crt/mma.h"


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Lays out empty files as the wheels do. pathfinder takes NVRTC 13 whenever it is there."""

    def lay_out(names, driver_major):
        for name in names.split():
            (tmp_path / "nvidia" / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / "nvidia" / name).touch()
        found = SimpleNamespace(abs_path=tmp_path / "nvidia/cu13/lib/libnvrtc.so.13")
        monkeypatch.setattr(sys, "path", [str(tmp_path)])
        monkeypatch.setattr(pathfinder, "load_nvidia_dynamic_lib", lambda _: found)
        monkeypatch.setattr(nvrtc, "driver_major", lambda: driver_major)
        monkeypatch.setattr(nvrtc, "_version_of", lambda path: (int(path.suffix[1:]), 0))
        for name in ("library_path", "header_folders"):
            monkeypatch.setattr(nvrtc, name, getattr(nvrtc, name).__wrapped__)

    return lay_out


@pytest.mark.parametrize(
    ("newer", "driver_major", "chosen"),
    [(WHEELS_13, 13, 13), (WHEELS_13, None, 13), (WHEELS_13, 12, 12), (BARE_13, 13, 12)],
    ids=["driver 13", "no driver", "driver 12", "13 without its headers"],
)
def test_the_compiler_suits_the_driver_and_has_its_own_headers(
    install, newer, driver_major, chosen
):
    install(f"{WHEELS_12} {newer}", driver_major)
    assert nvrtc.version() == f"{chosen}.0"
    assert {"cu13" in folder.parts for folder in nvrtc.header_folders()[:-1]} == {chosen == 13}


def test_nvrtc_12_borrows_no_header_from_nvcc_13(install, tmp_path, monkeypatch):
    install(f"{WHEELS_12.replace('crt/mma.h', 'other.h')} {WHEELS_13}", 12)
    of_13 = str(tmp_path / "nvidia/cu13/include")
    monkeypatch.setattr(pathfinder, "find_nvidia_header_directory", lambda _: of_13)
    assert not any("cu13" in folder.parts for folder in nvrtc.header_folders())


@pytest.mark.parametrize(
    ("release", "said"), [("13.1.80", "ok     nvcc"), ("12.8.93", "no     nvcc")]
)
def test_without_the_wheels_and_gxx(release, said, tmp_path, monkeypatch):
    """The machine's own nvcc serves if it is 13, and all but whole programs work."""
    (own := tmp_path / "nvcc").write_text(f"#!/bin/sh\necho 'release {release[:4]}, V{release}'")
    own.chmod(0o700)
    monkeypatch.setattr(toolkit, "_IN_WHEELS", "absent")
    monkeypatch.setattr(toolkit, "search_path", lambda: str(tmp_path))
    monkeypatch.setattr(toolkit, "nvcc", toolkit.nvcc.__wrapped__)
    monkeypatch.setattr(toolkit, "runtime_library", toolkit.nvcc)
    diagnosis = doctor()
    assert diagnosis.is_ready
    assert said in repr(diagnosis)
    assert "no     g++: A whole program needs g++, which was not found. Next: " in repr(diagnosis)


def test_a_driver_too_old_for_the_only_compiler_is_named(install, monkeypatch):
    install(WHEELS_13, 12)
    monkeypatch.setattr(driver, "library", lambda: None)
    monkeypatch.setattr(pool.importlib.util, "find_spec", lambda _: True)
    monkeypatch.setattr(pool, "_gpu_or_reason", pool._gpu_or_reason.__wrapped__)
    with pytest.raises(NoGpuError, match=r"for CUDA 12, and cannot run what NVRTC 13\.0 compiles"):
        pool.find_gpu()


def test_the_cache_knows_a_compiler_by_whatever_path_it_was_found(tmp_path, monkeypatch):
    """Without conda activated, the loader finds it through bin/../lib."""
    known, library = nvrtc.identity(), nvrtc.library_path()
    (tmp_path / "bin").mkdir()
    (tmp_path / "lib").symlink_to(library.parent)
    monkeypatch.setattr(nvrtc, "library_path", lambda: Path(tmp_path, "bin/../lib", library.name))
    assert nvrtc.identity.__wrapped__() == known


def test_a_real_t4_is_the_simulated_one(monkeypatch):
    monkeypatch.setitem(sys.modules, "cupy", cupy := Mock())
    cupy.cuda.runtime.driverGetVersion.return_value = 12040
    cupy.cuda.runtime.getDeviceProperties.return_value = {
        "name": b"T4",
        "major": 7,
        "minor": 5,
        "multiProcessorCount": 40,
        "maxThreadsPerMultiProcessor": 1024,
        "maxBlocksPerMultiProcessor": 16,
        "sharedMemPerMultiprocessor": 65536,
        "reservedSharedMemPerBlock": 0,
    }
    card = worker.Session().hello().card
    assert (card, card.shared_grain) == (T4, 256)


class Driver:
    """Keeps what was taken and not given back."""

    START = 2**40

    def __init__(self, is_supported=True, grain=2 * MIB, addresses=2**47):
        self.is_supported, self.grain, self.addresses, self.held = (
            is_supported,
            grain,
            addresses,
            {},
        )

    def __call__(self, function, first, *others):
        size = next((each.value for each in others if isinstance(each, ctypes.c_size_t)), 0)
        given_back = {
            "cuMemRelease": "cuMemCreate",
            "cuMemUnmap": "cuMemMap",
            "cuMemAddressFree": "cuMemAddressReserve",
            "cuMemFree_v2": "cuMemAlloc_v2",
        }
        if function == "cuDeviceGetAttribute":
            first._obj.value = self.is_supported
        elif not self.is_supported and not function.endswith("_v2"):
            raise driver.DriverError("cudaErrorNotSupported")
        elif function == "cuMemGetAllocationGranularity":
            first._obj.value = self.grain
        elif function in given_back:
            del self.held[given_back[function]]
        elif self.is_supported and size % self.grain:
            raise driver.DriverError("cudaErrorInvalidValue")
        elif function == "cuMemAddressReserve" and size > self.addresses:
            raise driver.DriverError("cudaErrorMemoryAllocation")
        elif function != "cuMemSetAccess":
            self.held[function] = size
            getattr(first, "_obj", ctypes.c_uint64()).value = self.START


@pytest.mark.parametrize(
    ("facts", "guard"),
    [
        ({}, 2**34),
        ({"grain": 8 * MIB}, 2**34),
        ({"addresses": 2**30}, 2**28),
        ({"is_supported": False}, 0),
    ],
)
def test_an_arena_takes_what_the_driver_offers(monkeypatch, facts, guard):
    monkeypatch.setattr(driver, "call", mock := Driver(**facts))
    arena = driver.Arena(2 * MIB)
    assert arena.start == Driver.START + guard
    arena.free()
    assert mock.held == {}


def test_an_arena_that_gets_no_addresses_keeps_no_memory(monkeypatch):
    monkeypatch.setattr(driver, "call", mock := Driver(addresses=0))
    with pytest.raises(driver.DriverError, match="MemoryAllocation"):
        driver.Arena(2 * MIB)
    assert mock.held == {}
