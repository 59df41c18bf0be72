"""What all ``Workers`` contexts of a process share: joblib's one process pool, and global settings."""

import threading
import warnings
from contextlib import ExitStack, suppress
from functools import cache

from joblib.externals.loky import get_reusable_executor
from threadpoolctl import ThreadpoolController


@cache
def _get_threadpool_controller() -> ThreadpoolController:
    return ThreadpoolController()


class ProcessState:
    """A reference count of the open ``Workers`` contexts, and what must last while there is one."""

    def __init__(self) -> None:
        self.pool_is_running = False
        self._lock = threading.Lock()
        self._reference_count = 0
        self._shutdown_requested = False
        self._global_settings = ExitStack()

    def acquire(self) -> None:
        with self._lock:
            if self._reference_count == 0:
                blas_limit = _get_threadpool_controller().limit(limits=1, user_api="blas")
                self._global_settings.enter_context(blas_limit)
                # This changes no filter. Learners call catch_warnings, which is not thread-safe, so their
                # temporary filters can leak from overlapping tasks. It removes those afterwards.
                self._global_settings.enter_context(warnings.catch_warnings())
            self._reference_count += 1

    def release(self) -> None:
        with self._lock:
            self._reference_count -= 1
            if self._reference_count == 0:
                self._global_settings.close()
            self._shut_down_pool_if_idle()

    def request_pool_shutdown(self) -> None:
        """Kill the worker processes now or, if a context is open, when the last one closes."""
        with self._lock:
            self._shutdown_requested = True
            self._shut_down_pool_if_idle()

    def _shut_down_pool_if_idle(self) -> None:
        if self._reference_count > 0 or not self._shutdown_requested:
            return
        if self.pool_is_running:
            pool = get_reusable_executor(reuse=True)
            with suppress(AttributeError):
                # Otherwise joblib 1.6 looks up the cancelled tasks, and prints a traceback.
                pool._work_ids.queue.clear()
            pool.shutdown(kill_workers=True)
        self.pool_is_running = False
        self._shutdown_requested = False


process_state = ProcessState()
