import { readFileSync } from "node:fs";

import js from "@eslint/js";
import globals from "globals";

// The untyped files are listed once, in tsconfig.json. A .d.ts beside one says what it exports.
const { exclude } = JSON.parse(readFileSync(new URL("tsconfig.json", import.meta.url), "utf8"));

export default [
  { ignores: [".*/", "**/site-packages/", "build/", "site/", ...exclude] },
  js.configs.recommended,
  {
    languageOptions: { globals: { ...globals.browser, Plotly: "readonly", vis: "readonly" } },
    rules: { eqeqeq: "error", "no-shadow": "error", "no-var": "error", "prefer-const": "error" },
  },
];
