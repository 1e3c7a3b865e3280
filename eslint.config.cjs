// The linters are among the test tools, which scripts/lint puts on NODE_PATH.
const js = require("@eslint/js");

module.exports = [
    { ignores: ["target/"] },
    js.configs.recommended,
    {
        files: ["**/*.js", "**/*.cjs"],
        languageOptions: {
            sourceType: "commonjs",
            globals: { __dirname: "readonly", __filename: "readonly", console: "readonly", process: "readonly" },
        },
    },
];
