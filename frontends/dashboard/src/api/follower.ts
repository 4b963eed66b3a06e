import { DISCONNECTED, Failure, type Scope, type Transport } from "./transport";

/** The least rest between two reads. A slow read earns a longer one, so that a busy run cannot saturate the server. */
const REST_MS = 150;
const LONGEST_REST_MS = 2000;

/**
 * Runs `read` now, after each change in the scope, and after each reconnect; never two at once.
 * The watch starts before the first read, so that no change falls between them.
 */
export function follow(
  transport: Transport,
  scope: Scope | null,
  read: () => Promise<void>,
  fail: (error: Failure) => void,
) {
  let stale = false;
  let busy = false;
  let stopped = false;

  async function run() {
    busy = true;
    while (stale && !stopped && transport.link.value === "online") {
      stale = false;
      const began = Date.now();
      try {
        await read();
      } catch (error) {
        const failure = Failure.from(error);
        if (!stopped && failure.code !== DISCONNECTED) fail(failure);
      }
      await new Promise((done) => setTimeout(done, Math.min(LONGEST_REST_MS, Math.max(REST_MS, Date.now() - began))));
    }
    busy = false;
  }
  function wake() {
    stale = true;
    if (!busy) void run();
  }

  const unwatch = scope && transport.watch(scope, wake);
  const unlink = transport.link.subscribe((link) => link === "online" && wake());
  wake();
  return {
    wake,
    stop: () => {
      stopped = true;
      unwatch?.();
      unlink();
    },
  };
}
