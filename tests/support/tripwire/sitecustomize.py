"""With this folder on PYTHONPATH, a supervisor dies at crash points. No other process is changed."""

import sys

if "cohorte.supervisor.main" in sys.orig_argv:
    import trio

    def run(*arguments, real=trio.run):
        import crash_hooks  # only now is it settled which copy of cohorte the supervisor imports

        crash_hooks.install()
        return real(*arguments)

    trio.run = run
