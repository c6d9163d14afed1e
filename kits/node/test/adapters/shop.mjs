// An application with scenarios of its own, on a session in a file. The session drops the items
// of the type that the argument names.
import { existsSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { approval, effect, openaiAgents } from "../../src/frameworks/index.mjs";

function session({ dir }, id) {
  const file = `${dir}/${Buffer.from(id).toString("hex")}`;
  const getItems = () => (existsSync(file) ? JSON.parse(readFileSync(file, "utf8")) : []);
  return {
    getItems,
    addItems(items) {
      for (const item of items.filter((it) => it.type !== process.argv[2])) {
        writeFileSync(`${file}.draft`, JSON.stringify([...getItems(), item]));
        renameSync(`${file}.draft`, file);
      }
    },
    popItem() {},
    clearSession() {},
  };
}

const order = {
  name: "order",
  turns: {
    async pay({ store, carry }) {
      carry.order = 7;
      if ((await store.getItems()).length > 0) return;
      approval("Pay?");
      effect("pay");
      await store.addItems([{ type: "call" }, { type: "result" }]);
    },
    read: async ({ store, carry }) => ({ order: carry.order, items: await store.getItems() }),
  },
};

const fatal = {
  name: "fatal",
  turns: {
    die() {
      for (const name of ["first", "second"]) effect(name);
      process.kill(process.pid, "SIGKILL");
    },
  },
};

const careless = {
  name: "careless",
  turns: { write: () => void Promise.reject(new Error("nobody awaited this")) },
};

const scenarios = [order, fatal, careless];
await openaiAgents.serve(session, { name: "shop", durability: "process", scenarios });
