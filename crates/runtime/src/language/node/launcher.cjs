// @ts-check
// Runs a Pulumi program for purlin, through the SDK's own entry point.
//
// Settings arrive as JSON on standard input. A failure leaves as one marked line of JSON on standard error.
"use strict";

const fs = require("node:fs");
const path = require("node:path");
const timers = require("node:timers/promises");
const url = require("node:url");
const util = require("node:util");

/**
 * @typedef {object} Settings
 * @property {string} sdk The folder of `@pulumi/pulumi`.
 * @property {string} address
 * @property {string} organization
 * @property {string} project
 * @property {string} stack
 * @property {boolean} preview
 * @property {number} parallel
 * @property {Record<string, string>} config
 * @property {string[]} secretKeys
 * @property {string} root
 * @property {string} entry
 * @property {boolean} debug
 *
 * @typedef {{file?: string, line?: number, column?: number}} Position
 * @typedef {{message: string, detail?: string, help?: string} & Position} Failure
 * @typedef {Error & {code?: string, key?: string, secret?: boolean, diagnosticText?: string}} Thrown
 */

const FAILURE_MARK = "\x1epurlin-failure:";
const FAILED = 32;
const LINGER_MS = 2000;
const MAX_CAUSES = 5;
const FRAME = /^\s+at (?:.*? \()?(?:async )?(.+?)(?::(\d+):(\d+))?\)?(?: \{)?$/;

/** @type {Settings} */
const settings = JSON.parse(fs.readFileSync(0, "utf8"));

/**
 * The place that a line of a stack trace names, if it is in the user's own code.
 * @param {string} line
 * @returns {Position | undefined}
 */
function ownPosition(line) {
    const [, place, row, column] = FRAME.exec(line) ?? [];
    const file = place?.startsWith("file:") ? url.fileURLToPath(place) : place;
    if (!file || !row || !path.isAbsolute(file) || file === __filename || file.includes("node_modules")) {
        return undefined;
    }
    return { file, line: Number(row), column: Number(column) };
}

/**
 * @param {Thrown} error
 * @returns {Failure}
 */
function describeCompileError(error) {
    const detail = util.stripVTControlCharacters(error.diagnosticText ?? error.message).trim();
    const [, file, line, column] = /^(.+?)[(:](\d+)[,:](\d+)/.exec(detail) ?? [];
    const position = file ? { file: path.resolve(file), line: Number(line), column: Number(column) } : {};
    const [, missing] = /TS2307: Cannot find module '([^.'][^']*)'/.exec(detail) ?? [];
    return {
        ...(missing ? missingPackage(missing) : { message: "Unable to compile TypeScript", detail }),
        ...position,
    };
}

/**
 * @param {string} name
 * @returns {Failure}
 */
function missingPackage(name) {
    return { message: `the package \`${name}\` is not installed`, help: "add it to the dependencies in package.json" };
}

/**
 * The lines of an error's stack trace, and of its causes'.
 * @param {unknown} error
 * @returns {string[]}
 */
function traceOf(error, depth = 0) {
    if (!(error instanceof Error)) {
        return [util.inspect(error)];
    }
    const [first, ...rest] = error.cause && depth < MAX_CAUSES ? traceOf(error.cause, depth + 1) : [];
    return [...(error.stack ?? String(error)).split("\n"), ...(first ? [`Caused by: ${first}`, ...rest] : [])];
}

/**
 * @param {Thrown} error
 * @returns {Failure}
 */
function describe(error) {
    if (error.name === "TSError" || error.diagnosticText) {
        return describeCompileError(error);
    }
    const lines = traceOf(error);
    const position = lines.map(ownPosition).find(Boolean);
    const [first, ...rest] = error.message.trim().split("\n");
    const [, missing] = /^Cannot find (?:module|package) '([^./'][^']*)'/.exec(first) ?? [];
    if (error.constructor.name === "ConfigMissingError" && error.key) {
        const name = error.key.startsWith(`${settings.project}:`)
            ? error.key.slice(settings.project.length + 1)
            : error.key;
        const help = `set it with \`purlin config set${error.secret ? " --secret" : ""} ${name} VALUE\``;
        return { message: `missing required configuration variable \`${error.key}\``, help, ...position };
    }
    if (missing && error.code?.endsWith("MODULE_NOT_FOUND")) {
        return { ...missingPackage(missing), ...position };
    }
    if ("__pulumiRunError" in error || ("hideStack" in error && error.hideStack)) {
        return { message: first, detail: rest.join("\n"), ...position };
    }
    const shown = lines.filter((line) => settings.debug || !FRAME.test(line) || ownPosition(line));
    const message = `the program failed with an unhandled exception: ${error.name}: ${first}`;
    return { message, detail: shown.length > 1 ? shown.join("\n") : undefined, ...position };
}

/** Ends a failed program once its calls to purlin are answered, as a timer or a connection would keep it alive. */
async function exitWhenIdle() {
    const { waitForRPCs } = require(path.join(settings.sdk, "runtime", "settings"));
    await waitForRPCs();
    await timers.setTimeout(LINGER_MS, undefined, { ref: false });
    await waitForRPCs();
    process.exit(FAILED);
}

/**
 * Reports the first uncaught error. The rest are its aftermath. The SDK's own handlers must not see any: they format it
 * in colour, which Node 20 never finishes for a frame in a scoped package.
 */
function reportUncaughtErrors() {
    /** @type {(event: string, ...values: unknown[]) => boolean} */
    const emit = /** @type {NodeJS.EventEmitter} */ (process).emit.bind(process);
    /** @type {typeof emit} */
    const intercept = (event, ...values) => {
        if (event !== "uncaughtException" && event !== "unhandledRejection") {
            return emit(event, ...values);
        }
        if (process.exitCode !== FAILED) {
            // The code also keeps the SDK from telling purlin that the program has declared everything.
            process.exitCode = FAILED;
            const [thrown] = values;
            const isError = thrown instanceof Error || util.types.isNativeError(thrown);
            const text = typeof thrown === "string" ? thrown : util.inspect(thrown);
            const failure = isError
                ? describe(thrown)
                : { message: `the program failed with an unhandled exception: ${text}` };
            process.stderr.write(`${FAILURE_MARK}${JSON.stringify(failure)}\n`);
            void exitWhenIdle();
        }
        return true;
    };
    Object.assign(process, { emit: intercept });
}

/**
 * The SDK records a stack trace for each of a resource's dozens of promises, which is half of a TypeScript program's
 * time. It shows them only under PULUMI_DEBUG_PROMISE_LEAKS.
 */
function skipUnreadTraces() {
    const debuggable = require(path.join(settings.sdk, "runtime", "debuggable"));
    const watch = debuggable.debuggablePromise;
    debuggable.debuggablePromise = (/** @type {unknown[]} */ ...values) => {
        const limit = Error.stackTraceLimit;
        Error.stackTraceLimit = 0;
        try {
            return watch(...values);
        } finally {
            Error.stackTraceLimit = limit;
        }
    };
}

function main() {
    reportUncaughtErrors();
    const entryPoint = path.join(settings.sdk, "cmd", "run");
    const flags = {
        monitor: settings.address,
        engine: settings.address,
        organization: settings.organization,
        project: settings.project,
        stack: settings.stack,
        "root-directory": settings.root,
        pwd: process.cwd(),
        parallel: settings.parallel,
    };
    process.argv = [
        process.argv[0],
        entryPoint,
        ...Object.entries(flags).map(([name, value]) => `--${name}=${value}`),
        `--dry-run=${settings.preview}`,
        settings.entry,
    ];
    require(entryPoint);

    // The SDK has read its flags by now, and loads the program on a later turn of the event loop.
    require(path.join(settings.sdk, "runtime", "config")).setAllConfig(settings.config, settings.secretKeys);
    if (!process.env.PULUMI_DEBUG_PROMISE_LEAKS) {
        skipUnreadTraces();
    }
    if (!settings.debug) {
        // The SDK sends several debug messages for every resource, each as a call of its own.
        const { EngineClient } = require(path.join(settings.sdk, "proto", "engine_grpc_pb"));
        const send = EngineClient.prototype.log;
        /** @type {(this: unknown, request: {getSeverity(): number}, done: () => void) => void} */
        const sendUnlessDebug = function (request, done) {
            return request.getSeverity() === 0 ? done() : send.call(this, request, done);
        };
        EngineClient.prototype.log = sendUnlessDebug;
    }
}

main();
