// For the page's JavaScript, CSS and HTML, and for the scripts here. `run` calls it from the root.
import css from "@eslint/css";
import js from "@eslint/js";
import html from "@html-eslint/eslint-plugin";
import globals from "globals";

const rules = {
  ...js.configs.recommended.rules,
  eqeqeq: "error",
  "prefer-const": "error",
  // Users' names must only ever go in as text.
  "no-restricted-properties": ["error", ...["innerHTML", "outerHTML", "insertAdjacentHTML"].map((property) => ({ property }))],
};

export default [
  { files: ["hpc-timer-cli/**/*.js"], languageOptions: { globals: globals.browser }, rules },
  { files: ["tests/interop/**/*.js"], languageOptions: { globals: { ...globals.node, ...globals.browser } }, rules },
  {
    files: ["**/*.css"],
    language: "css/css",
    plugins: { css },
    rules: {
      ...css.configs.recommended.rules,
      // The variables are all in theme.css.
      "css/no-invalid-properties": ["error", { allowUnknownVariables: true }],
    },
  },
  {
    files: ["**/*.html"],
    language: "html/html",
    plugins: { html },
    rules: { ...html.configs.recommended.rules, "html/indent": ["error", 2], "html/attrs-newline": "off" },
  },
];
