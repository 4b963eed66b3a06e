import js from "@eslint/js";
import a11y from "eslint-plugin-jsx-a11y";
import hooks from "eslint-plugin-react-hooks";
import ts from "typescript-eslint";

const MARKUP = "/^(dangerouslySetInnerHTML|innerHTML|outerHTML|insertAdjacentHTML)$/";

export default ts.config({
  files: ["src/**/*.{ts,tsx}"],
  ignores: ["src/api/types.ts"],
  extends: [js.configs.recommended, ts.configs.recommendedTypeChecked, a11y.flatConfigs.recommended],
  plugins: { "react-hooks": hooks },
  languageOptions: { parserOptions: { projectService: true, tsconfigRootDir: import.meta.dirname } },
  settings: { "jsx-a11y": { attributes: { for: ["for", "htmlFor"] } } },
  rules: {
    ...hooks.configs.recommended.rules,
    "no-eval": "error",
    "no-restricted-syntax": [
      "error",
      { selector: `:matches(Identifier, JSXIdentifier)[name=${MARKUP}]`, message: "Agents' text must stay text." },
    ],
    // What scrolls must be in reach of the keyboard.
    "jsx-a11y/no-noninteractive-tabindex": ["error", { roles: ["tabpanel", "region", "group", "log"] }],
  },
});
