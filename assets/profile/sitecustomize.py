"""Every Python process of the benchmark loads this. It writes samples in the form that collect.cjs reads."""
import os
import sys

FOLDER = os.path.dirname(os.path.abspath(__file__))
INTERVAL = 0.002
# These run inside the function that holds them, and have no frame of their own since Python 3.12.
COMPREHENSIONS = ("<listcomp>", "<setcomp>", "<dictcomp>")


def profile():
    # The names are bound now, because a benchmark may replace them, as gevent does.
    from _json import encode_basestring_ascii as quote
    from _thread import get_ident, start_new_thread
    from os import close, open as open_file, write
    from threading import _active as threads
    from time import clock_gettime, process_time, sleep

    top = os.path.join(os.environ["PAWL_PROFILE_TOP"], "")
    paths = {}

    def frames_of(frame):
        while frame:
            code, frame = frame.f_code, frame.f_back
            if code.co_filename not in paths:
                path = os.path.realpath(code.co_filename)
                paths[code.co_filename] = path.startswith(top) and quote(path)
            if paths[code.co_filename] and code.co_name not in COMPREHENSIONS:
                name = getattr(code, "co_qualname", code.co_name).replace(".<locals>", "")
                yield "[%s,%s,%d]" % (quote(name), paths[code.co_filename], code.co_firstlineno)

    def cpu_seconds(thread):
        native_id = getattr(thread, "native_id", None)
        if sys.platform != "linux" or native_id is None:
            return process_time()
        # This is Linux's clock for one thread. pthread_getcpuclockid would crash on a thread that has just ended.
        return clock_gettime(~native_id << 3 | 6)

    def sample(before):
        """Gives each stack the CPU time since the last sample, so that a long call into C counts in full."""
        now, lines = {}, []
        for ident, frame in sys._current_frames().items():
            thread = threads.get(ident)
            if thread is None or ident == get_ident():
                continue
            try:
                now[thread] = cpu_seconds(thread)
            except OSError:
                continue
            spent = now[thread] - before.get(thread, now[thread])
            if spent > 0:
                lines.append("[%.3f,[%s]]\n" % (1000 * spent, ",".join(frames_of(frame))))
        return now, "".join(lines)

    def keep_sampling():
        # Each sample is written at once, because a pool's workers end with no chance to save theirs.
        path = os.path.join(FOLDER, "samples", "%d.jsonl" % os.getpid())
        clocks = {}
        while True:
            clocks, lines = sample(clocks)
            if lines:
                file = open_file(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
                write(file, lines.encode())
                close(file)
            sleep(INTERVAL)

    def start():
        start_new_thread(keep_sampling, ())

    def start_in_child():
        # Before Python 3.13, the thread that forked keeps its parent's id.
        from threading import current_thread

        getattr(current_thread(), "_set_native_id", int)()
        start()

    # With the usual 5 ms, most samples would land on the calls that give up the interpreter's lock.
    sys.setswitchinterval(0.0001)
    os.register_at_fork(after_in_child=start_in_child)
    start()


def load_next_sitecustomize():
    """Loads the module of this name that this one hides, if there is one."""
    sys.path[:] = [path for path in sys.path if os.path.abspath(path) != FOLDER]
    this = sys.modules.pop("sitecustomize")
    try:
        import sitecustomize
    except ImportError as error:
        if getattr(error, "name", "sitecustomize") != "sitecustomize":
            raise
    finally:
        sys.modules.setdefault("sitecustomize", this)


if sys.version_info >= (3, 7) and sys.implementation.name == "cpython" and "PAWL_PROFILE_TOP" in os.environ:
    profile()
load_next_sitecustomize()
