// tsc finds undefined names and wrong types. These rules find the rest.
const rules = [
  "array-callback-return",
  "eqeqeq",
  "for-direction",
  "no-cond-assign",
  "no-constant-binary-expression",
  "no-dupe-else-if",
  "no-duplicate-case",
  "no-duplicate-imports",
  "no-empty",
  "no-eval",
  "no-fallthrough",
  "no-implied-eval",
  "no-loss-of-precision",
  "no-new-func",
  "no-self-assign",
  "no-self-compare",
  "no-shadow",
  "no-unreachable",
  "no-unsafe-optional-chaining",
  "no-unused-vars",
  "no-useless-assignment",
  "no-useless-escape",
  "no-var",
  "prefer-const",
  "use-isnan",
];

const parsers = ["innerHTML", "outerHTML", "insertAdjacentHTML", "srcdoc", "write"];

export default [
  {
    files: ["page/*.js"],
    rules: {
      ...Object.fromEntries(rules.map((rule) => [rule, "error"])),
      "no-restricted-properties": [
        "error",
        ...parsers.map((property) => ({ property, message: "Names from a trace stay text." })),
      ],
      "no-restricted-syntax": [
        "error",
        {
          selector: "ExportDefaultDeclaration, ExportSpecifier, ImportNamespaceSpecifier",
          message: "page.c joins the modules, so export declarations and import them by name.",
        },
      ],
    },
  },
];
