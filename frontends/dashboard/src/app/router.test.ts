import { expect, test } from "vitest";
import { href, parse } from "./router";

test.each(["plain", "1.2", "a/b", "what?", "50%", "#1", "été & co"])("the name %s survives an address", (name) => {
  const address = { project: "p", run: "r", feature: name, task: name };
  const route = parse(href(address, { tab: name }));
  expect(route).toMatchObject({ page: "work", ...address });
  expect(route.query.get("tab")).toBe(name);
});

test.each([
  ["", "home"],
  ["#/start?project=p", "start"],
  ["#/p/p/", "project"],
  ["#/p/p/r", "run"],
  ["#/p", "unknown"],
  ["#/p/%E0%A4%A", "unknown"],
  ["#/p/p/r/f/t/more", "unknown"],
])("%s is the page %s", (hash, page) => expect(parse(hash).page).toBe(page));
