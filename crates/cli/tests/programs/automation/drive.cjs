// Drives whatever `pulumi` is on PATH through Node's Automation API.
"use strict";

const assert = require("node:assert/strict");
const pulumi = require("@pulumi/pulumi");
const auto = require("@pulumi/pulumi/automation");

async function program() {
  const config = new pulumi.Config();
  new pulumi.ComponentResource("test:index:Part", "a");
  return { greeting: config.require("greeting"), token: config.requireSecret("token") };
}

async function inline() {
  const args = { stackName: "dev", projectName: "inline", program };
  await assert.rejects(auto.LocalWorkspace.selectStack(args), auto.StackNotFoundError);
  const stack = await auto.LocalWorkspace.createOrSelectStack(args);
  await assert.rejects(auto.Stack.create("dev", stack.workspace), auto.StackAlreadyExistsError);
  await stack.setAllConfig({ greeting: { value: "hello" }, token: { value: "canary-1", secret: true } });
  assert.equal((await stack.getConfig("greeting")).value, "hello");

  assert.deepEqual((await stack.preview()).changeSummary, { create: 2 });

  const events = [];
  const result = await stack.up({ onEvent: (event) => events.push(event), userAgent: "test" });
  assert.deepEqual(result.outputs, {
    greeting: { value: "hello", secret: false },
    token: { value: "canary-1", secret: true },
  });
  assert.deepEqual(result.summary.resourceChanges, { create: 2 });
  assert.equal(result.summary.environment["exec.kind"], "auto.inline");
  assert.deepEqual(events.find((event) => event.summaryEvent).summaryEvent.resourceChanges, { create: 2 });
  assert.ok(!JSON.stringify(events).includes("canary-1"));

  assert.equal((await stack.refresh({ showSecrets: false })).summary.result, "succeeded");
  await stack.importStack(await stack.exportStack());
  assert.equal((await stack.history(undefined, undefined, false)).length, 2);

  const fail = async () => {
    throw new Error("no good");
  };
  await assert.rejects(stack.up({ program: fail }), /no good/);
  const updateAgain = async () => {
    await assert.rejects(stack.refresh(), auto.ConcurrentUpdateError);
    return { refused: true };
  };
  assert.equal((await stack.up({ program: updateAgain })).outputs.refused.value, true);

  await stack.destroy({ remove: true });
  assert.deepEqual(await stack.workspace.listStacks(), []);
}

async function local() {
  const stack = await auto.LocalWorkspace.createStack({ stackName: "dev", workDir: process.cwd() });
  assert.equal((await stack.up()).outputs.answer.value, 42);
  assert.deepEqual((await stack.destroy()).summary.resourceChanges, { delete: 1 });
}

({ inline, local })[process.argv[2]]().then(
  () => console.log("finished"),
  (error) => {
    console.error(error);
    process.exit(1);
  },
);
