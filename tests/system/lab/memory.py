"""Looks into a daemon that the test started: its memory, and its threads' vector registers."""

import ctypes
import os
import re
from pathlib import Path

_PTRACE_DETACH, _PTRACE_GETREGSET, _PTRACE_SEIZE, _PTRACE_INTERRUPT = 17, 0x4204, 0x4206, 0x4207
_NT_X86_XSTATE, _WALL = 0x202, 0x40000000
_PAGE = 4096
_EMPTY = bytes(_PAGE)
_libc = ctypes.CDLL(None, use_errno=True)


def threads_of(pid):
    return sorted(Path(f"/proc/{pid}/task").iterdir())


def _used_pages(pid, low, high):
    """Runs of pages that are in memory. Most of a DPDK process's address space is not."""
    with open(f"/proc/{pid}/pagemap", "rb", 0) as pagemap:
        entries = os.pread(pagemap.fileno(), (high - low) // _PAGE * 8, low // _PAGE * 8)
    for run in re.finditer(rb"[\x80-\xff]+", entries[7::8]):
        yield low + run.start() * _PAGE, low + run.end() * _PAGE


def _pages(data):
    return [data[at : at + _PAGE] for at in range(0, len(data), _PAGE)]


def pages_of(pid):
    return {page for part in memory_of(pid) for page in _pages(part)}


def memory_of(pid, known=frozenset()):
    """All that the process may have written, as the locked bytes and the unlocked ones.

    Empty pages and `known` ones are left out, which makes a search for a later key much faster.
    """
    parts = {True: [], False: []}
    with open(f"/proc/{pid}/mem", "rb", 0) as memory:
        for mapping in re.split(r"\n(?=[0-9a-f]+-)", Path(f"/proc/{pid}/smaps").read_text()):
            span, rights = mapping.split()[:2]
            if not rights.startswith("rw") or "socket:" in mapping.split("\n")[0]:
                continue
            locked = "lo" in mapping.split("VmFlags:")[1].split()
            for low, high in _used_pages(pid, *(int(end, 16) for end in span.split("-"))):
                pages = _pages(os.pread(memory.fileno(), high - low, low))
                parts[locked] += [page for page in pages if page != _EMPTY and page not in known]
    return b"".join(parts[True]), b"".join(parts[False])


def _ptrace(request, thread, address=0, data=0):
    if _libc.ptrace(request, thread, ctypes.c_void_p(address), ctypes.c_void_p(data)) != 0:
        raise OSError(ctypes.get_errno(), "ptrace")


def registers_of(pid):
    """The vector registers of every thread, as XSAVE stores them."""
    saved = b""
    for thread in (int(path.name) for path in threads_of(pid)):
        buffer = ctypes.create_string_buffer(16384)
        vector = (ctypes.c_size_t * 2)(ctypes.addressof(buffer), len(buffer))
        _ptrace(_PTRACE_SEIZE, thread)
        _ptrace(_PTRACE_INTERRUPT, thread)
        os.waitpid(thread, _WALL)
        _ptrace(_PTRACE_GETREGSET, thread, _NT_X86_XSTATE, ctypes.addressof(vector))
        _ptrace(_PTRACE_DETACH, thread)
        saved += buffer.raw[: vector[1]]
    return saved
