"""Lets threadpoolctl see and limit our threads. Importing this module registers them."""

import threadpoolctl

# threadpoolctl controls only the libraries that are loaded when a limit begins.
import respectra._core


class _Controller(threadpoolctl.LibController):
    user_api = internal_api = "respectra"
    # Other packages have a `_core` too, which the symbol tells apart.
    filename_prefixes = ("_core.",)
    check_symbols = ("respectra_thread_limit",)

    def get_num_threads(self) -> int:
        return self.dynlib.respectra_thread_limit()

    def set_num_threads(self, num_threads: int) -> None:
        self.dynlib.respectra_set_thread_limit(int(num_threads))

    def get_version(self) -> str:
        return respectra.__version__


threadpoolctl.register(_Controller)
