// Lints the pages' scripts, joined as the pages have them, and their styles.
import { readFileSync } from "node:fs";

import js from "@eslint/js";
import { ESLint } from "eslint";
import globals from "globals";
import stylelint from "stylelint";

const source = (name) => readFileSync(new URL(`../../src/output/report/web/${name}`, import.meta.url), "utf8");
const scriptOf = (module) => [...source(`../${module}`).matchAll(/include_str!\("web\/(\w+\.js)"\)/g)].map(([, name]) => source(name)).join("");

// Text from a trace must never be parsed as markup.
const noMarkup = ["innerHTML", "outerHTML", "insertAdjacentHTML"].map((property) => ({ property }));
const rules = { eqeqeq: "error", "prefer-const": "error", "no-restricted-properties": ["error", ...noMarkup] };
const eslint = new ESLint({ overrideConfigFile: true, overrideConfig: [js.configs.recommended, { languageOptions: { globals: globals.browser }, rules }] });
const [report, comparison] = [await eslint.lintText(scriptOf("mod.rs")), await eslint.lintText(scriptOf("comparison.rs"))];
// The comparison uses only some of what the shared scripts offer.
comparison[0].messages = comparison[0].messages.filter((message) => message.ruleId !== "no-unused-vars");
const scriptReport = await (await eslint.loadFormatter()).format([...report, ...comparison].filter((result) => result.messages.length));

const config = { extends: "stylelint-config-recommended", rules: { "no-descending-specificity": null } };
const styles = await stylelint.lint({ code: source("page.css"), config, formatter: "string" });

console.log(scriptReport + styles.report || "The page's script and styles are clean.");
process.exitCode = scriptReport || styles.errored ? 1 : 0;
