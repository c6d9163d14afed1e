// Takes stdout for the protocol on import, so that modules imported later cannot print to it.

const write = process.stdout.write.bind(process.stdout);
process.stdout.write = process.stderr.write.bind(process.stderr);

/** @param {string} text @returns {Promise<void>} */
export const writeStdout = (text) => new Promise((done) => write(text, () => done()));
