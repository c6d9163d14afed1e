import { conformance } from "../src/testing.mjs";

/** Runs the tests that `conformance` registers, and gives the outcome of each. */
export async function outcomes(command, options) {
  const tests = [];
  conformance((name, _, body) => tests.push([name, body]), command, options);
  const found = {};
  for (const [name, body] of tests) {
    found[name] = "pass";
    const skip = (reason) => Object.assign(found, { [name]: `skip: ${reason}` });
    await body({ skip }).catch((error) => Object.assign(found, { [name]: error.message }));
  }
  return found;
}
