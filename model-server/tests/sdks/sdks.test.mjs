// Drives the example `parrot`, whose path is in PARROT, with the providers' own SDKs.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { after, test } from "node:test";
import { clients } from "./clients.mjs";

const parrot = spawn(process.env.PARROT, { stdio: ["pipe", "pipe", "inherit"] });
const [url] = await once(createInterface(parrot.stdout), "line");
after(() => parrot.stdin.end());

const results = ({ calls }) => calls.map(({ id, command }) => ({ id, text: `ran ${command}` }));
const conversation = `System: Be brief.
User: !call
Assistant: Two calls, é🦀
call_2_one: bash {"command":"echo one"}
call_2_two: bash {"command":"echo two"}
call_2_one gave ran echo one
call_2_two gave ran echo two`;

for (const [api, connect] of Object.entries(clients)) {
  const { ask, user, results: answer } = connect(url);

  for (const see of [undefined, () => {}]) {
    const name = `${api}, ${see ? "streamed" : "whole"}`;

    test(`${name}: parallel calls go out, and come back with their results`, async () => {
      const reply = await ask([user("!call")], see);
      assert.equal(reply.text, "Two calls, é🦀");
      assert.deepEqual(reply.calls, [
        { id: "call_2_one", command: "echo one" },
        { id: "call_2_two", command: "echo two" },
      ]);
      const next = await ask([user("!call"), ...reply.said, ...answer(results(reply))], see);
      assert.equal(next.text, conversation);
      assert.deepEqual(next.calls, []);

      const lacking = [user("!call"), ...reply.said, ...answer(results(reply).slice(0, 1))];
      await assert.rejects(ask(lacking, see), {
        status: 400,
        message: /call_2_two.* is not followed by its result/,
      });
    });

    test(`${name}: errors have their status`, async () => {
      await assert.rejects(ask([user("!429")], see), { status: 429, message: /Rate limit/ });
      await assert.rejects(ask([user("!500")], see), { status: 500, message: /Internal/ });
    });

    test(`${name}: a reply that is cut is an error`, async () => {
      await assert.rejects(ask([user("!cut-text")], see), /terminated|Connection error/);
      await assert.rejects(ask([user("!cut-call")], see), /terminated|Connection error/);
    });
  }
}

test("a response or its items can be named in place of sending them", async () => {
  const { ask, user, results: answer } = clients.responses(url);
  const reply = await ask([user("!call")]);
  const outputs = answer(results(reply));
  assert.equal(
    (await ask(outputs, undefined, { previous_response_id: reply.id })).text,
    conversation,
  );
  const references = reply.said.map(({ id }) => ({ type: "item_reference", id }));
  assert.equal((await ask([user("!call"), ...references, ...outputs])).text, conversation);

  const forgotten = await ask([user("!call")], undefined, { store: false });
  await assert.rejects(ask(outputs, undefined, { previous_response_id: forgotten.id }), {
    status: 400,
  });
});

test("side requests are answered", async () => {
  const [openai, anthropic, google] = ["responses", "messages", "gemini"].map(
    (api) => clients[api](url).sdk,
  );
  const model = "fake";
  assert.equal((await openai.models.list()).data[0].id, model);
  assert.equal((await anthropic.models.list()).data[0].id, model);
  assert.equal((await google.models.list()).page[0].name, `models/${model}`);
  assert.equal((await openai.models.retrieve("other")).id, "other");

  const messages = [{ role: "user", content: "A title, please" }];
  assert.equal(
    (await openai.responses.inputTokens.count({ model, input: messages })).input_tokens,
    10,
  );
  assert.equal((await anthropic.messages.countTokens({ model, messages })).input_tokens, 10);
  assert.equal((await google.models.countTokens({ model, contents: "Hello" })).totalTokens, 10);

  assert.equal(
    (await openai.responses.create({ model, input: messages })).output_text,
    "Session check",
  );
  const responseSchema = {
    type: "OBJECT",
    properties: { next: { type: "STRING", enum: ["user", "model"] } },
    required: ["next"],
  };
  const config = { responseMimeType: "application/json", responseSchema };
  assert.equal(
    (await google.models.generateContent({ model, contents: "Who?", config })).text,
    '{"next":"user"}',
  );
});
