/** The parts of lspedit's result object that the extension reads. */

export interface Change {
  id: string;
  time: string;
  operation: string;
  paths: string[];
  author: string;
}

export interface Version {
  path: string;
  tag: string;
  time: string;
  lines: number;
  author: string;
}

export interface Place {
  path: string;
  line: number;
  text?: string;
  reason?: string;
  message?: string;
  verdict?: "ok" | "broken" | "unknown";
}

export interface Result {
  status: "ok" | "applied" | "unchanged" | "preview" | "refused" | "partial";
  code?: string;
  message?: string;
  files?: { path: string; diff?: string; text?: string }[];
  id?: string;
  plan?: string;
  changes?: Change[];
  versions?: Version[];
  callers?: Place[];
  unresolved?: Place[];
  problems?: Place[];
}

/** The only refusals that `allow` lifts. */
export const GUARDS = ["overwrite", "syntax", "placeholder", "rewrite", "collision", "callers"];

export function succeeded(result: Result): Result {
  if (result.status === "refused" || result.status === "partial") {
    throw new Error(result.message);
  }
  return result;
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

export function authorName(author: string): string {
  return { editor: "you", outside: "another program" }[author] ?? author;
}

export function shortTime(iso: string): string {
  const time = new Date(iso);
  const today = time.toDateString() === new Date().toDateString();
  return time.toLocaleString(undefined, { dateStyle: today ? undefined : "medium", timeStyle: "medium" });
}
