import bash from "highlight.js/lib/languages/bash";
import cpp from "highlight.js/lib/languages/cpp";
import csharp from "highlight.js/lib/languages/csharp";
import css from "highlight.js/lib/languages/css";
import go from "highlight.js/lib/languages/go";
import ini from "highlight.js/lib/languages/ini";
import java from "highlight.js/lib/languages/java";
import json from "highlight.js/lib/languages/json";
import kotlin from "highlight.js/lib/languages/kotlin";
import markdown from "highlight.js/lib/languages/markdown";
import python from "highlight.js/lib/languages/python";
import ruby from "highlight.js/lib/languages/ruby";
import rust from "highlight.js/lib/languages/rust";
import sql from "highlight.js/lib/languages/sql";
import typescript from "highlight.js/lib/languages/typescript";
import xml from "highlight.js/lib/languages/xml";
import yaml from "highlight.js/lib/languages/yaml";

// Each of these is in the page's one script, so the list is short. One is compiled when a diff first needs it.
export const GRAMMARS = {
  bash,
  cpp,
  csharp,
  css,
  go,
  ini,
  java,
  json,
  kotlin,
  markdown,
  python,
  ruby,
  rust,
  sql,
  typescript,
  xml,
  yaml,
};

const ENDINGS: Record<keyof typeof GRAMMARS, string> = {
  bash: "sh bash zsh",
  cpp: "c h cc cpp cxx hpp",
  csharp: "cs",
  css: "css scss less",
  go: "go",
  ini: "toml ini cfg",
  java: "java",
  json: "json jsonc jsonl",
  kotlin: "kt kts",
  markdown: "md markdown",
  python: "py pyi",
  ruby: "rb gemfile rakefile",
  rust: "rs",
  sql: "sql",
  typescript: "ts tsx mts cts js jsx mjs cjs",
  xml: "html htm xml svg vue svelte",
  yaml: "yml yaml",
};

const BY_ENDING = new Map(
  Object.entries(ENDINGS).flatMap(([name, endings]) => endings.split(" ").map((ending) => [ending, name])),
);

export function languageOf(path: string): string | undefined {
  const name = path.slice(path.lastIndexOf("/") + 1).toLowerCase();
  return BY_ENDING.get(name.slice(name.lastIndexOf(".") + 1));
}
