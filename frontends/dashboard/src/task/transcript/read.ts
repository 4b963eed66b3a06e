import type { Transport } from "../../api/transport";
import type { Transcript } from "../../api/types";
import { type Row, Rows } from "./rows";

const PAGES_AT_ONCE = 8;

export interface Read {
  rows: readonly Row[];
  live: boolean;
  /** The two move on together, so a call that fails or is lost leaves no gap and no repeat. */
  place: { rows: Rows; cursor: string };
}

export async function readOn(
  transport: Pick<Transport, "call">,
  params: object,
  last: Read | undefined,
  more: () => void,
): Promise<Read> {
  const place = last?.place ?? { rows: new Rows(), cursor: "" };
  for (let pages = 1; ; pages++) {
    const page = await transport.call<Transcript>("view.transcript", { ...params, cursor: place.cursor });
    place.rows.add(page.entries);
    place.cursor = page.cursor;
    if (page.more && pages < PAGES_AT_ONCE) continue;
    if (page.more) more();
    return { rows: [...place.rows.all], live: page.live, place };
  }
}
