/** Cuts a command as Hadoop does: at spaces and at quotes, with no escapes. A quoted text is always a word of its own. */
export function commandWords(command: string): string[] {
  const found = command.matchAll(/'([^']*)'?|"([^"]*)"?|([^ '"]+)/g);
  return [...found].map(([, single, double, bare]) => single ?? double ?? bare ?? "").filter((word) => word !== "");
}
