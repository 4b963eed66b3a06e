"""A call that only reads. It is made on a thread of this process, since a view makes many."""

import os

import trio

from ...workflows.calling import reading
from ...workflows.calling.orders import Order, cancelled
from ...workflows.operations import exit_code_of


class Reading:
    """As `Call`. It waits for no slot, so that calls that follow a run cannot hold up a view."""

    def __init__(self, order: Order) -> None:
        self.order, self._scope = order, trio.CancelScope()

    @staticmethod
    def suits(order: Order) -> bool:
        """What needs more than a whole path to a folder is left to a process, which knows all that a call may say."""
        cwd = order.params.get("cwd", "/")
        is_plain = isinstance(cwd, str) and os.path.isabs(cwd) and os.path.isdir(cwd)
        return order.method in reading.READING and is_plain and not {"input", "idempotency_key"} & order.params.keys()

    def interrupt(self) -> None:
        self._scope.cancel()

    async def run(self, slots: trio.Semaphore) -> object:
        method, params, cwd, data_dir, _ = self.order
        with self._scope:
            data = await trio.to_thread.run_sync(
                reading.read, method, params, data_dir, cwd or "/", abandon_on_cancel=True
            )
            return {"exit_code": exit_code_of(data), "data": data}
        raise cancelled()
