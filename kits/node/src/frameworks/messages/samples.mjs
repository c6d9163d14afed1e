// Content that the messages of every framework have.

/** One pixel, in base64. Its bytes are no UTF-8, and hold NULs. */
export const PNG =
  "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP4z8DwHwAFAAH/VscvDQAAAABJRU5ErkJggg==";
export const PNG_URL = `data:image/png;base64,${PNG}`;
export const SIGNATURE = "Evv//gBzaWduZWSA";
export const THOUGHT = "The user wants the total.\n\nLook it up first. ";
export const SOURCE = "https://example.com/manual";
