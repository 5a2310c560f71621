"""Takes rights away from a process, and holds it to limits, by the Linux kernel's own means."""
