import { parseJson } from "../api.js";

/** What was typed: as JSON where it is JSON, and otherwise as text. */
export function typed(text) {
  try {
    return parseJson(text);
  } catch {
    return text;
  }
}
