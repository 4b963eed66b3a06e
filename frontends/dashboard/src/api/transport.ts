import type { Store } from "../ui/store";

/** The error record of an operation, or of the connection. */
export class Failure extends Error {
  constructor(
    readonly code: string,
    message: string,
    readonly remediation = "",
  ) {
    super(message);
  }

  static from(error: unknown): Failure {
    return error instanceof Failure ? error : new Failure("INTERNAL_ERROR", String(error), "Reload the page.");
  }
}

/** The code of a call that the connection's end left without an answer. */
export const DISCONNECTED = "DISCONNECTED";

/** `away` mends itself. `refused` means that the server no longer takes the page's token. */
export type Link = "connecting" | "online" | "away" | "refused";

/** The changes that a read depends on. What is left out matches everything, so `{}` is any change anywhere. */
export interface Scope {
  project?: string;
  run?: string;
  feature?: string;
  /** Also when this attempt's transcript grows. */
  attempt?: number;
}

/** All that the components know of the outside. */
export interface Transport {
  readonly link: Store<Link>;
  /** Gives the operation's `data`, or rejects with a `Failure`. A call is sent at most once. */
  call<T>(method: string, params: object): Promise<T>;
  /** Calls `wake` after each change in the scope, until the function that it returns is called. */
  watch(scope: Scope, wake: () => void): () => void;
}
