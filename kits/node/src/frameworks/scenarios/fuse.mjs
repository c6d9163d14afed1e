// Stops a framework as a kill would: from some write on, its in-memory store takes no more.

export class Fuse {
  /** How many more writes it lets through. */
  writes = Infinity;
  hasBlown = false;

  /** Comes before each write. */
  burn() {
    if (this.writes === 0) {
      this.hasBlown = true;
      throw new Error("the rehearsal stops here");
    }
    this.writes--;
  }

  /** Makes each call of these methods count as one write.
   * @param {any} store @param {string[]} methods Those that the store lacks are left out. */
  guard(store, ...methods) {
    for (const name of methods.filter((it) => store[it])) {
      const write = store[name].bind(store);
      store[name] = async (/** @type {unknown[]} */ ...args) => {
        this.burn();
        return write(...args);
      };
    }
    return store;
  }

  /**
   * Makes each item of a batch count as one write, since a store need not write them atomically.
   * @param {any} store @param {string} method Its first argument is the batch.
   * @param {string} [field] Or else this field of that argument is.
   */
  guardEach(store, method, field) {
    const write = store[method].bind(store);
    store[method] = async (/** @type {any} */ first, /** @type {unknown[]} */ ...rest) => {
      const batch = field ? first[field] : first;
      const taken = batch.slice(0, this.writes);
      this.writes -= taken.length;
      if (taken.length === batch.length) return write(first, ...rest);
      if (taken.length > 0) await write(field ? { ...first, [field]: taken } : taken, ...rest);
      return this.burn();
    };
    return store;
  }
}
