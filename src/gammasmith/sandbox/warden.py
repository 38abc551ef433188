"""Runs a command under Landlock and seccomp, and kills all it started when it or Gammasmith ends.

Started as a file: `python warden.py RULES COMMAND...`. The warden itself stays outside the rules.
"""

from __future__ import annotations

import contextlib
import ctypes
import errno
import json
import os
import resource
import signal
import socket
import struct
import sys
from typing import Any

libc = ctypes.CDLL(None, use_errno=True)

# From linux/landlock.h and linux/prctl.h. The `landlock` package knows no scopes.
CREATE_RULESET, ADD_RULE, RESTRICT_SELF = 444, 445, 446
EXECUTE, WRITE_FILE, READ_FILE, READ_DIR, TRUNCATE = 1, 2, 4, 8, 1 << 14
MAKE_DEVICE = 1 << 6 | 1 << 11
SCOPE_SOCKETS_AND_SIGNALS = 3
PR_SET_PDEATHSIG, PR_SET_NO_NEW_PRIVS = 1, 38
FS_IOC_SETFLAGS, FS_IOC_FSSETXATTR = 0x40086602, 0x401C5820

FORBIDDEN = """socket connect bind io_uring_setup ptrace process_vm_readv process_vm_writev pidfd_getfd
    keyctl add_key request_key bpf perf_event_open userfaultfd mount unshare setns open_by_handle_at
    shmget shmat msgget msgsnd msgrcv semget semop semtimedop mq_open setpriority ioprio_set
    chown fchown lchown fchownat setxattr lsetxattr fsetxattr removexattr lremovexattr fremovexattr"""
# Landlock does not guard these, yet copying a file or starting a program needs them to "work".
# Without setsid and setpgid, nothing can leave the process group that the warden kills.
IGNORED = "chmod fchmod fchmodat utime utimes utimensat futimesat setsid setpgid"
# Too new for some libseccomp builds to know by name: fchmodat2, setxattrat, removexattrat, file_setattr.
UNKNOWN = (452, 463, 466, 469)


def _call(result: int, what: str) -> int:
    if result < 0:
        raise OSError(f"{what}: {os.strerror(ctypes.get_errno())}")
    return result


def _landlock(read: list[str], write: str) -> int:
    abi = _call(libc.syscall(CREATE_RULESET, None, 0, 1), "Landlock is not available")
    everything = (1 << {1: 13, 2: 14, 3: 15, 4: 15}.get(abi, 16)) - 1
    attributes = struct.pack("QQQ", everything, 0, SCOPE_SOCKETS_AND_SIGNALS if abi >= 6 else 0)
    ruleset = _call(libc.syscall(CREATE_RULESET, attributes, len(attributes), 0), "landlock_create_ruleset")
    readable = [*read, "/proc/self", "/proc/cpuinfo", "/proc/meminfo", "/proc/stat", "/dev/urandom", "/dev/zero"]
    grants = {path: EXECUTE | READ_FILE | (READ_DIR if os.path.isdir(path) else 0) for path in readable}
    grants |= {"/dev/null": READ_FILE | WRITE_FILE | TRUNCATE, write: ~MAKE_DEVICE}
    for path, access in grants.items():
        rule = struct.pack("=Qi", access & everything, os.open(path, os.O_PATH))
        _call(libc.syscall(ADD_RULE, ruleset, 1, rule, 0), f"landlock_add_rule {path}")
    _call(libc.syscall(RESTRICT_SELF, ruleset, 0), "landlock_restrict_self")
    return abi


def _filter(abi: int) -> Any:
    import pyseccomp as seccomp

    rules, deny = seccomp.SyscallFilter(seccomp.ALLOW), seccomp.ERRNO(errno.EPERM)
    forbidden = FORBIDDEN.split()
    if abi < 3:
        forbidden.append("truncate")
    if abi < 6:  # no signal scope yet, so a script could kill the warden
        forbidden += ["kill", "tkill", "tgkill", "pidfd_send_signal", "rt_sigqueueinfo", "rt_tgsigqueueinfo"]
    for names, action in ((forbidden, deny), (IGNORED.split(), seccomp.ERRNO(0))):
        for name in names:
            rules.add_rule(action, name)
    for number in UNKNOWN:
        rules.add_rule(seccomp.ERRNO(errno.ENOSYS), number)
    # A datagram pair can still send to a named socket.
    for kind in (socket.SOCK_DGRAM, socket.SOCK_RAW):
        rules.add_rule(deny, "socketpair", seccomp.Arg(1, seccomp.MASKED_EQ, 0xF, kind))
    rules.add_rule(deny, "prlimit64", seccomp.Arg(0, seccomp.NE, 0))
    for request in (FS_IOC_SETFLAGS, FS_IOC_FSSETXATTR):
        rules.add_rule(deny, "ioctl", seccomp.Arg(1, seccomp.MASKED_EQ, 0xFFFFFFFF, request))
    return rules


def _become(command: list[str], rules: dict[str, Any]) -> None:
    os.setpgid(0, 0)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_FSIZE, (rules["file_size"], rules["file_size"]))
    if rules["confine"]:
        import pyseccomp  # noqa: F401  (while its files can still be read)

        _call(libc.prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), "no_new_privs")
        abi = _landlock(rules["read"], rules["write"])
        _call(libc.capset(struct.pack("Ii", 0x20080522, 0), bytes(24)), "dropping capabilities")
        _filter(abi).load()
    signal.pthread_sigmask(signal.SIG_SETMASK, [])
    os.execv(command[0], command)


def main() -> int:
    rules = json.loads(sys.argv[1])
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
    if sys.platform == "linux":
        libc.prctl(PR_SET_PDEATHSIG, signal.SIGTERM, 0, 0, 0)
    if os.getppid() != rules["parent"]:
        return 1
    child = os.fork()
    if child == 0:
        try:
            _become(sys.argv[2:], rules)
        except Exception as error:
            print(f"sandbox: {error}", file=sys.stderr, flush=True)
        os._exit(125)

    def kill_all(*_: object) -> None:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(child, signal.SIGKILL)

    with contextlib.suppress(OSError):  # whichever of the two gets there first
        os.setpgid(child, child)
    if sys.platform == "linux":
        libc.prctl(36, 1, 0, 0, 0)  # PR_SET_CHILD_SUBREAPER: orphans stay countable
    signal.signal(signal.SIGTERM, kill_all)
    signal.pthread_sigmask(signal.SIG_SETMASK, [])
    while (ended := os.wait())[0] != child:
        pass
    kill_all()
    with contextlib.suppress(ChildProcessError):
        while True:
            os.waitpid(-child, 0)
    code = os.waitstatus_to_exitcode(ended[1])
    return 128 - code if code < 0 else code


if __name__ == "__main__":
    sys.exit(main())
