import js from "@eslint/js";

export default [
  js.configs.recommended,
  {
    // The page's scripts share one scope, which `tsc` knows: it reports the undefined names.
    files: ["**/page/*.js"],
    languageOptions: { sourceType: "script" },
    rules: { "no-undef": "off", "no-unused-vars": ["error", { vars: "local" }] },
  },
  { files: ["**/*.test.js"], languageOptions: { globals: { process: "readonly" } } },
];
