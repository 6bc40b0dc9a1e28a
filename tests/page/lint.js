// Lints the report's script, joined as the page has it, and its styles.
import { readFileSync } from "node:fs";

import js from "@eslint/js";
import { ESLint } from "eslint";
import globals from "globals";
import stylelint from "stylelint";

const source = (name) => readFileSync(new URL(`../../src/output/report/${name}`, import.meta.url), "utf8");
const script = ["format.js", "plots.js", "timeline.js", "page.js"].map(source).join("");

// Text from a trace must never be parsed as markup.
const noMarkup = ["innerHTML", "outerHTML", "insertAdjacentHTML"].map((property) => ({ property }));
const rules = { eqeqeq: "error", "prefer-const": "error", "no-restricted-properties": ["error", ...noMarkup] };
const eslint = new ESLint({ overrideConfigFile: true, overrideConfig: [js.configs.recommended, { languageOptions: { globals: globals.browser }, rules }] });
const scriptReport = await (await eslint.loadFormatter()).format(await eslint.lintText(script));

const config = { extends: "stylelint-config-recommended", rules: { "no-descending-specificity": null } };
const styles = await stylelint.lint({ code: source("page.css"), config, formatter: "string" });

console.log(scriptReport + styles.report || "The page's script and styles are clean.");
process.exitCode = scriptReport || styles.errored ? 1 : 0;
