/** What a terminal would obey rather than show: C0 and C1 controls but the tab, and the marks that reorder text. */
const CONTROLS = /(?!\t)[\p{Cc}\p{Bidi_Control}]/gu;

/** Keys, file names and log lines come from users' data. This makes one line of such text that can only be read. */
export function printable(text: string): string {
  return text.replace(CONTROLS, (control) => `\\u${control.charCodeAt(0).toString(16).padStart(4, "0")}`);
}
