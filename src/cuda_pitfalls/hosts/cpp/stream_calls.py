"""The runtime's functions on streams and events."""

from cuda_pitfalls.device import streams
from cuda_pitfalls.device.failures import require
from cuda_pitfalls.hosts.cpp.runtime import Runtime, code_of
from cuda_pitfalls.hosts.cpp.table import Flags, Int, Word, runtime


@runtime("cudaStreamCreateWithPriority")
def create_with_priority(r: Runtime, out: Word, flags: Flags, priority: Int) -> None:
    r.expect(out)
    r.give(out, "Q", r.device.streams.create(flags, priority))


@runtime("cudaStreamCreate", "cudaStreamCreateWithFlags")
def create(r: Runtime, out: Word, flags: Flags = 0) -> None:
    create_with_priority(r, out, flags, 0)


@runtime("cudaStreamDestroy")
def destroy(r: Runtime, stream: Word) -> None:
    r.device.streams.destroy(stream)


@runtime("cudaStreamSynchronize")
def synchronize(r: Runtime, stream: Word) -> None:
    r.device.streams.synchronize(r.stream(stream))


@runtime("cudaStreamQuery")
def query(r: Runtime, stream: Word) -> None:
    r.device.streams.query(r.stream(stream))


@runtime("cudaStreamWaitEvent")
def wait_event(r: Runtime, stream: Word, event: Word, flags: Flags) -> None:
    r.device.streams.wait_for(event, r.stream(stream), flags)


@runtime("cudaStreamGetFlags")
def flags_of(r: Runtime, stream: Word, out: Word) -> None:
    r.device.context.check()
    r.give(out, "I", not r.stream(stream).is_blocking)


@runtime("cudaStreamGetPriority")
def priority_of(r: Runtime, stream: Word, out: Word) -> None:
    r.give(out, "i", r.stream(stream).priority)


@runtime("cudaStreamGetId")
def id_of(r: Runtime, stream: Word, out: Word) -> None:
    r.give(out, "Q", r.stream(stream).number)


@runtime("cudaStreamGetDevice", "cudaStreamIsCapturing")
def zero_for(r: Runtime, stream: Word, out: Word) -> None:
    """The device is 0, and so is cudaStreamCaptureStatusNone."""
    r.stream(stream)
    r.give(out, "i", 0)


@runtime("cudaStreamSetAttribute")
def set_attribute(r: Runtime, stream: Word) -> None:
    """They tune caches and waiting, and change no result."""
    r.stream(stream)


@runtime("cudaDeviceGetStreamPriorityRange")
def priority_range(r: Runtime, least: Word, greatest: Word) -> None:
    r.device.context.check()
    for out, value in (least, streams.LEAST_PRIORITY), (greatest, streams.GREATEST_PRIORITY):
        if out:
            r.give(out, "i", value)


@runtime("cudaLaunchHostFunc")
def launch_host_function(r: Runtime, stream: Word, function: Word, data: Word) -> None:
    require(function, "got a null pointer for its function")
    r.device.streams.call_back(r.stream(stream), lambda error: error or r.errand(function, data))


@runtime("cudaStreamAddCallback")
def add_callback(r: Runtime, stream: Word, function: Word, data: Word, flags: Flags) -> None:
    require(function and not flags, "needs a function, and 0 for its flags")
    r.device.streams.call_back(
        r.stream(stream), lambda error: r.errand(function, stream, code_of(error), data)
    )


@runtime("cudaEventCreate", "cudaEventCreateWithFlags")
def create_event(r: Runtime, out: Word, flags: Flags = 0) -> None:
    r.expect(out)
    r.give(out, "Q", r.device.streams.create_event(flags))


@runtime("cudaEventDestroy")
def destroy_event(r: Runtime, event: Word) -> None:
    r.device.streams.destroy_event(event)


@runtime("cudaEventRecord", "cudaEventRecordWithFlags")
def record(r: Runtime, event: Word, stream: Word, flags: Flags = 0) -> None:
    r.device.streams.record(event, r.stream(stream), flags)


@runtime("cudaEventSynchronize")
def synchronize_event(r: Runtime, event: Word) -> None:
    r.device.streams.synchronize_event(event)


@runtime("cudaEventQuery", is_for_callbacks=True)
def query_event(r: Runtime, event: Word) -> None:
    r.device.streams.query_event(event)


@runtime("cudaEventElapsedTime")
def elapsed_time(r: Runtime, out: Word, start: Word, stop: Word) -> None:
    r.expect(out)
    r.give(out, "f", r.device.streams.milliseconds(start, stop))
