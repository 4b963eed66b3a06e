import { createContext } from "preact";
import { useCallback, useContext, useLayoutEffect, useRef, useState } from "preact/hooks";
import { useStore } from "../ui/store";
import { toast } from "../ui/Toast";
import { follow } from "./follower";
import { Failure, type Link, type Scope, type Transport } from "./transport";

export const TransportContext = createContext<Transport | null>(null);

export function useTransport(): Transport {
  const transport = useContext(TransportContext);
  if (!transport) throw new Error("There is no TransportContext above this component.");
  return transport;
}

export const useLink = (): Link => useStore(useTransport().link);

export interface Read<T> {
  /** The last answer. It stays through errors and while the server is away. */
  data: T | undefined;
  error: Failure | null;
  reload: () => void;
}

/** Given the last value, gives the next. `more` asks for another turn at once. */
type Step<T> = (transport: Transport, last: T | undefined, more: () => void) => Promise<T>;

/** For reads that go on from a cursor. It starts afresh when `key` changes, and does nothing while that is null. */
export function useFollow<T>(key: string | null, step: Step<T>, wakesOn: Scope | null): Read<T> {
  const transport = useTransport();
  const [state, setState] = useState<{ key: string | null; data?: T; error?: Failure }>({ key });
  const latest = useRef({ step, wake: () => {} });
  latest.current.step = step;
  const scope = JSON.stringify(wakesOn);

  useLayoutEffect(() => {
    if (key === null) return;
    let data: T | undefined;
    let wanted = true;
    async function read() {
      const next = await latest.current.step(transport, data, () => queueMicrotask(() => follower.wake()));
      if (wanted) setState({ key, data: (data = next) });
    }
    const follower = follow(transport, JSON.parse(scope) as Scope | null, read, (error) =>
      setState({ key, data, error }),
    );
    latest.current.wake = follower.wake;
    return () => {
      wanted = false;
      follower.stop();
    };
  }, [transport, key, scope]);

  const reload = useCallback(() => latest.current.wake(), []);
  const shown = state.key === key ? state : undefined;
  return { data: shown?.data, error: shown?.error ?? null, reload };
}

/** Reads now, and again after each change in `wakesOn` and each reconnect. With null `params`, it reads nothing. */
export function useRead<T>(method: string, params: object | null, wakesOn: Scope | null): Read<T> {
  const key = params && JSON.stringify([method, params]);
  return useFollow(key, (transport) => transport.call<T>(method, params ?? {}), wakesOn);
}

export interface Action {
  /** Gives the operation's data, or undefined if it failed. `done` is shown as a toast. */
  run: <T = object>(method: string, params: object, done?: string) => Promise<T | undefined>;
  busy: boolean;
  /** While it is busy, and while the server is away. */
  disabled: boolean;
  error: Failure | null;
  clear: () => void;
}

/** A failure is shown as a toast, unless the caller shows `error` itself and says so with `inline`. */
export function useAction({ inline = false } = {}): Action {
  const transport = useTransport();
  const link = useLink();
  const [busy, setBusy] = useState(false);
  const [error, setError] = useState<Failure | null>(null);
  const now = useRef({ running: false, mounted: true });
  useLayoutEffect(() => () => void (now.current.mounted = false), []);

  async function run<T>(method: string, params: object, done?: string): Promise<T | undefined> {
    if (now.current.running) return undefined;
    now.current.running = true;
    setBusy(true);
    setError(null);
    try {
      const data = await transport.call<T>(method, params);
      if (done) toast(done);
      return data;
    } catch (thrown) {
      const failure = Failure.from(thrown);
      setError(failure);
      if (!inline || !now.current.mounted) toast(failure.message, "bad", failure.remediation);
      return undefined;
    } finally {
      now.current.running = false;
      setBusy(false);
    }
  }
  return { run, busy, disabled: busy || link !== "online", error, clear: () => setError(null) };
}
