// The providers' own SDKs behind one shape. `ask` returns a reply's text and calls, and `said`,
// which is the reply as the SDK gave it, to be sent back. It hands each piece of a stream to `see`.
import Anthropic from "@anthropic-ai/sdk";
import { GoogleGenAI } from "@google/genai";
import OpenAI from "openai";

const model = "fake";
const system = "Be brief.";
const name = "bash";
const schema = {
  type: "object",
  properties: { command: { type: "string" } },
  required: ["command"],
};
const user = (content) => ({ role: "user", content });

function chatCompletions(url) {
  const sdk = new OpenAI({ baseURL: `${url}/v1`, apiKey: "none", maxRetries: 0 });
  return {
    sdk,
    user,
    results: (results) =>
      results.map(({ id, text }) => ({ role: "tool", tool_call_id: id, content: text })),
    async ask(history, see) {
      const messages = [{ role: "system", content: system }, ...history];
      const request = {
        model,
        messages,
        tools: [{ type: "function", function: { name, parameters: schema } }],
      };
      const { choices } = see
        ? await sdk.chat.completions
            .stream({ ...request, stream_options: { include_usage: true } })
            .on("content", see)
            .finalChatCompletion()
        : await sdk.chat.completions.create(request);
      const { message } = choices[0];
      const calls = (message.tool_calls ?? []).map((it) => ({
        id: it.id,
        ...JSON.parse(it.function.arguments),
      }));
      return { text: message.content, calls, said: [message] };
    },
  };
}

function responses(url) {
  const sdk = new OpenAI({ baseURL: `${url}/v1`, apiKey: "none", maxRetries: 0 });
  return {
    sdk,
    user,
    results: (results) =>
      results.map(({ id, text }) => ({ type: "function_call_output", call_id: id, output: text })),
    async ask(input, see, more) {
      const tools = [{ type: "function", name, parameters: schema }];
      const request = { model, instructions: system, input, tools, ...more };
      const { id, output } = see
        ? await sdk.responses
            .stream(request)
            .on("response.output_text.delta", (event) => see(event.delta))
            .finalResponse()
        : await sdk.responses.create(request);
      const calls = output
        .filter((it) => it.type === "function_call")
        .map((it) => ({ id: it.call_id, ...JSON.parse(it.arguments) }));
      return { id, text: output[0].content[0].text, calls, said: output };
    },
  };
}

function messages(url) {
  const sdk = new Anthropic({ baseURL: url, apiKey: "none", maxRetries: 0 });
  return {
    sdk,
    user,
    results: (results) => [
      user(
        results.map(({ id, text }) => ({ type: "tool_result", tool_use_id: id, content: text })),
      ),
    ],
    async ask(messages, see) {
      const request = {
        model,
        system,
        messages,
        max_tokens: 100,
        tools: [{ name, input_schema: schema }],
      };
      const { role, content } = see
        ? await sdk.messages
            .stream(request)
            .on("text", (delta) => see(delta))
            .finalMessage()
        : await sdk.messages.create(request);
      const calls = content
        .filter((it) => it.type === "tool_use")
        .map((it) => ({ id: it.id, ...it.input }));
      return { text: content[0].text, calls, said: [{ role, content }] };
    },
  };
}

function gemini(url) {
  const sdk = new GoogleGenAI({ apiKey: "none", vertexai: false, httpOptions: { baseUrl: url } });
  return {
    sdk,
    user: (text) => ({ role: "user", parts: [{ text }] }),
    results: (results) => [
      {
        role: "user",
        parts: results.map(({ id, text }) => ({
          functionResponse: { id, name, response: { output: text } },
        })),
      },
    ],
    async ask(contents, see) {
      const tools = [{ functionDeclarations: [{ name, parametersJsonSchema: schema }] }];
      const request = { model, contents, config: { systemInstruction: system, tools } };
      const chunks = see
        ? await sdk.models.generateContentStream(request)
        : [await sdk.models.generateContent(request)];
      let text = "";
      const called = [];
      for await (const chunk of chunks) {
        for (const part of chunk.candidates[0].content.parts) {
          if (part.functionCall) called.push(part);
          text += part.text ?? "";
          if (part.text) see?.(part.text);
        }
      }
      const calls = called.map(({ functionCall }) => ({
        id: functionCall.id,
        ...functionCall.args,
      }));
      return { text, calls, said: [{ role: "model", parts: [{ text }, ...called] }] };
    },
  };
}

export const clients = { chatCompletions, responses, messages, gemini };
