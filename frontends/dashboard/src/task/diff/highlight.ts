import { createLowlight } from "lowlight";
import type { DiffLine } from "../../api/types";
import { GRAMMARS } from "./languages";

export interface Token {
  text: string;
  /** The grammar's name for it, such as `keyword`. Empty for plain text. */
  scope: string;
}

// Some grammars take quadratic time on a long line, such as one of a minified file.
const LONGEST_LINE = 500;

let lowlight: ReturnType<typeof createLowlight> | undefined;
type Node = ReturnType<NonNullable<typeof lowlight>["highlight"]>["children"][number];

/** The tokens of each line. The two sides are read apart, so a removed quote cannot colour what was added. */
export function highlight(lines: readonly DiffLine[], language: string | undefined): Token[][] {
  const found = new Map<DiffLine, Token[]>();
  for (const [own, other] of [
    ["removed", "added"],
    ["added", "removed"],
  ]) {
    if (!language || (own === "removed" && !lines.some((line) => line.kind === own))) continue;
    const side = lines.filter((line) => line.kind !== other && line.text.length <= LONGEST_LINE);
    const tokens: Token[][] = [[]];
    lowlight ??= createLowlight(GRAMMARS);
    collect(
      lowlight.highlight(language, side.map((line) => line.text).join("\n"), { prefix: "" }).children,
      "",
      tokens,
    );
    side.forEach((line, at) => found.set(line, tokens[at] ?? []));
  }
  return lines.map((line) => found.get(line) ?? [{ text: line.text, scope: "" }]);
}

function collect(nodes: readonly Node[], scope: string, lines: Token[][]): void {
  for (const node of nodes) {
    if (node.type === "element") {
      const classes = node.properties["className"];
      collect(node.children, Array.isArray(classes) ? String(classes[0]) : scope, lines);
    } else if (node.type === "text") {
      node.value.split("\n").forEach((text, index) => {
        if (index > 0) lines.push([]);
        if (text) lines.at(-1)?.push({ text, scope });
      });
    }
  }
}
