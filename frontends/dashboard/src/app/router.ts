import { Store, useStore } from "../ui/store";

/** A page's address. Each name narrows the one before it. */
export interface Address {
  project?: string;
  run?: string;
  feature?: string | null;
  task?: string | null;
}

/** A run, as pages and controls get it. `cwd` is its project's root, which every operation takes. */
export interface RunPlace {
  project: string;
  cwd: string;
  run: string;
}

export interface Route extends Address {
  page: "home" | "start" | "project" | "run" | "work" | "unknown";
  query: URLSearchParams;
}

type Query = Record<string, string | null | undefined>;

function withQuery(path: string, query: Query): string {
  const given = Object.entries(query).filter((pair): pair is [string, string] => Boolean(pair[1]));
  return given.length ? `${path}?${new URLSearchParams(given).toString()}` : path;
}

export function href({ project, run, feature, task }: Address = {}, query: Query = {}): string {
  const names = [project, run, feature, task].filter((name): name is string => Boolean(name));
  return withQuery(names.length ? `#/p/${names.map(encodeURIComponent).join("/")}` : "#/", query);
}

export const startHref = (project?: string): string => withQuery("#/start", { project });

export function parse(hash: string): Route {
  const [path = "", ...rest] = hash.replace(/^#\/?/, "").split("?");
  const query = new URLSearchParams(rest.join("?"));
  try {
    const [head, project, run, feature, task, beyond] = path.split("/").filter(Boolean).map(decodeURIComponent);
    if (!head) return { page: "home", query };
    if (head === "start" && !project) return { page: "start", query };
    if (head !== "p" || !project || beyond) return { page: "unknown", query };
    return { page: feature ? "work" : run ? "run" : "project", project, run, feature, task, query };
  } catch {
    return { page: "unknown", query }; // a broken % escape
  }
}

const route = new Store(parse(""));
const sync = () => route.set(parse(location.hash));

export function startRouter(): void {
  addEventListener("hashchange", sync);
  sync();
}

export const useRoute = (): Route => useStore(route);

export function navigate(to: string): void {
  location.hash = to;
}

/** Changes the address's query, such as its tab. The focus stays, and the history gets no entry. */
export function setQuery(changes: Query): void {
  const query = { ...Object.fromEntries(route.value.query), ...changes };
  history.replaceState(null, "", withQuery(location.hash.split("?")[0] || "#/", query));
  sync();
}
