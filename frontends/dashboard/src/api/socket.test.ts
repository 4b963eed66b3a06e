import { afterEach, beforeEach, expect, test, vi } from "vitest";
import type { Changes } from "./changes";
import { follow } from "./follower";
import { SocketTransport } from "./socket";
import { DISCONNECTED, type Scope } from "./transport";

interface Request {
  id: number;
  method: string;
  params: object;
}

/** The far end of a websocket. It answers the handshake by itself, and all else when told to. */
class Peer {
  readonly got: Request[] = [];
  onopen = () => {};
  onclose = () => {};
  onmessage: (message: { data: string }) => void = () => {};

  send(text: string) {
    const request = JSON.parse(text) as Request;
    this.got.push(request);
    if (["initialize", "changes.subscribe"].includes(request.method)) this.say({ id: request.id, result: {} });
  }
  close() {
    this.onclose();
  }
  say(frame: object) {
    this.onmessage({ data: JSON.stringify(frame) });
  }
  answer(data: unknown) {
    this.say({ id: this.got.at(-1)?.id, result: { exit_code: 0, data } });
  }
  tell(changes: Partial<Changes>) {
    this.say({ method: "changes.notification", params: { runs: [], supervisors: [], transcripts: [], ...changes } });
  }
  get methods() {
    return this.got.map(({ method }) => method);
  }
}

const pass = (ms = 0) => vi.advanceTimersByTimeAsync(ms);

async function connected() {
  const server = { peers: [] as Peer[], refuses: false };
  const transport = new SocketTransport({
    open: () => server.peers[server.peers.push(new Peer()) - 1] as unknown as WebSocket,
    isRefused: () => Promise.resolve(server.refuses),
  });
  const peer = () => server.peers.at(-1)!;
  async function accept() {
    peer().onopen();
    await pass();
  }
  transport.connect();
  await accept();
  return { server, transport, peer, accept };
}

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

test("a refusal keeps its code, message and remediation", async () => {
  const { transport, peer } = await connected();
  const call = transport.call("fleet.up", {});
  const data = { code: "RUN_UNFINISHED", message: "It is unfinished.", remediation: "Let it finish." };
  peer().say({ id: peer().got.at(-1)?.id, error: { message: "", data } });
  await expect(call).rejects.toMatchObject(data);
});

test("a call that is cut short, or made while away, is never sent on the next connection", async () => {
  const { transport, peer, accept } = await connected();
  const cut = transport.call("fleet.approve", { id: 1 });
  peer().close();
  await expect(cut).rejects.toMatchObject({ code: DISCONNECTED });
  await expect(transport.call("fleet.deny", { id: 1 })).rejects.toMatchObject({ code: DISCONNECTED });
  await pass(250);
  await accept();
  expect(transport.link.value).toBe("online");
  expect(peer().methods).toEqual(["initialize", "changes.subscribe"]);
});

test("it backs off up to a limit, and starts afresh after a success", async () => {
  const { server, peer, accept } = await connected();
  async function expectDelay(ms: number) {
    const before = server.peers.length;
    peer().close();
    await pass(ms - 1);
    expect(server.peers).toHaveLength(before);
    await pass(1);
    expect(server.peers).toHaveLength(before + 1);
  }
  for (const ms of [250, 500, 1000, 2000, 4000, 4000]) await expectDelay(ms);
  await accept();
  await expectDelay(250);
});

test("a refused token is told from a server that is away", async () => {
  const { server, transport, peer } = await connected();
  peer().close();
  await pass(250);
  expect(transport.link.value).toBe("away");
  server.refuses = true;
  peer().close();
  await pass();
  expect(transport.link.value).toBe("refused");
});

const event = (run: string | null, kinds: string[], features: string[]) => ({
  runs: [{ project: "p", run, kinds, features }],
});

test.each<[Partial<Changes>, string[]]>([
  [event("r", ["task.merged"], ["f"]), ["all", "run", "transcript"]],
  [event("r", ["task.merged"], ["g"]), ["all", "run"]],
  [event("r", ["task.merged", "run.paused"], ["g"]), ["all", "run", "transcript"]],
  [event("other", ["task.merged"], ["f"]), ["all"]],
  [event(null, [], []), ["all", "run", "transcript"]],
  [{ supervisors: ["q"] }, ["all"]],
  [{ supervisors: ["p"] }, ["all", "run", "transcript"]],
  [{ transcripts: [7] }, ["transcript"]],
])("%j wakes %j", async (changes, expected) => {
  const { transport, peer } = await connected();
  const run = { project: "p", run: "r" };
  const scopes: Record<string, Scope> = { all: {}, run, transcript: { ...run, feature: "f", attempt: 7 } };
  const woken: string[] = [];
  for (const [name, scope] of Object.entries(scopes)) transport.watch(scope, () => woken.push(name));
  peer().tell(changes);
  expect(woken).toEqual(expected);
});

test("followed transcripts outlast a reconnect, and end with their watch", async () => {
  const { transport, peer, accept } = await connected();
  const unwatch = transport.watch({ attempt: 7 }, () => {});
  peer().close();
  await pass(250);
  await accept();
  unwatch();
  expect(
    peer()
      .got.slice(1)
      .map(({ params }) => params),
  ).toEqual([{ transcripts: [7] }, { transcripts: [] }]);
});

test("changes during a read give one more read, and an idle page sends nothing", async () => {
  const { transport, peer } = await connected();
  follow(transport, {}, () => transport.call("view.overview", {}), vi.fn());
  for (let turn = 0; turn < 50; turn++) peer().tell({ supervisors: ["p"] });
  peer().answer(1);
  await pass(1000);
  peer().answer(2);
  await pass(3_600_000);
  expect(peer().methods.slice(2)).toEqual(["view.overview", "view.overview"]);
});

test("a read is made again after the new subscription, and its loss is no error", async () => {
  const { transport, peer, accept } = await connected();
  const fail = vi.fn();
  follow(transport, {}, () => transport.call("view.overview", {}), fail);
  peer().close();
  await pass(250);
  await accept();
  expect(peer().methods).toEqual(["initialize", "changes.subscribe", "view.overview"]);
  expect(fail).not.toHaveBeenCalled();
});
