/** Read-only tabs for diffs and reports. A preview's tab has a button that applies it; closing the tab drops it. */
import {
  CodeLens,
  type CodeLensProvider,
  Disposable,
  EventEmitter,
  languages,
  Range,
  TabInputText,
  type TextDocument,
  type TextDocumentContentProvider,
  Uri,
  window,
  workspace,
} from "vscode";
import { MessageType } from "vscode-languageclient/node";
import { notify } from "./messages";
import { GUARDS, type Result, succeeded } from "./results";
import type { Server } from "./server";

const SCHEME = "lspedit";
const PREVIEW_SCHEME = "lspedit-preview";

interface Offer {
  root: string;
  title: string;
  plan: string;
  /** The guards whose findings the tab has shown. */
  allow: string[];
}

function comments(lines: string[]): string {
  return lines.map((line) => `# ${line}\n`).join("");
}

/** The places that need a look, then the diffs. */
export function report(result: Result): string {
  const doubtful = (result.callers ?? []).filter((caller) => caller.verdict !== "ok");
  const places = [...doubtful, ...(result.unresolved ?? []), ...(result.problems ?? [])].map(
    (place) => `${place.path}:${String(place.line)}: ${place.message ?? place.reason ?? place.text ?? ""}`,
  );
  return comments(places) + (result.files ?? []).map((file) => file.diff ?? "").join("");
}

function previewOf(title: string): Uri {
  return Uri.from({ scheme: PREVIEW_SCHEME, path: `${title}.diff` });
}

async function close(uri: Uri): Promise<void> {
  const tabs = window.tabGroups.all.flatMap((group) => group.tabs);
  await window.tabGroups.close(
    tabs.filter(({ input }) => input instanceof TabInputText && input.uri.toString() === uri.toString()),
  );
}

export class Review implements TextDocumentContentProvider, CodeLensProvider {
  private readonly tabs = new Map<string, { text: string; offer?: Offer }>();
  private readonly applied = new Set<string>();
  private readonly changed = new EventEmitter<Uri>();
  private readonly lensesChanged = new EventEmitter<void>();
  readonly onDidChange = this.changed.event;
  readonly onDidChangeCodeLenses = this.lensesChanged.event;

  constructor(private readonly server: Server) {}

  register(): Disposable {
    return Disposable.from(
      workspace.registerTextDocumentContentProvider(SCHEME, this),
      workspace.registerTextDocumentContentProvider(PREVIEW_SCHEME, this),
      languages.registerCodeLensProvider({ scheme: PREVIEW_SCHEME }, this),
      workspace.onDidCloseTextDocument(({ uri }) => this.tabs.delete(uri.toString())),
    );
  }

  provideTextDocumentContent(uri: Uri): string {
    return this.tabs.get(uri.toString())?.text ?? "";
  }

  provideCodeLenses({ uri }: TextDocument): CodeLens[] {
    const offer = this.tabs.get(uri.toString())?.offer;
    const title = offer?.allow.length ? "$(warning) Apply Anyway" : "$(check) Apply";
    const command = { title, command: "lspedit.applyPreview", arguments: [uri] };
    return offer ? [new CodeLens(new Range(0, 0, 0, 0), command)] : [];
  }

  show(name: string, text: string): Promise<void> {
    return this.open(Uri.from({ scheme: SCHEME, path: name }), text);
  }

  /** A read-only document that is not shown yet. */
  hold(name: string, text: string): Uri {
    const uri = Uri.from({ scheme: SCHEME, path: name });
    this.tabs.set(uri.toString(), { text });
    return uri;
  }

  /** Takes the result of a dry run, or of applying its plan. The plan is exactly what the tab shows. */
  async offer(root: string, title: string, outcome: Result, allowed: string[] = []): Promise<void> {
    const allow = [...allowed];
    let result = outcome;
    let findings = "";
    // A guard's refusal has no diff, so its plan is previewed with the guard lifted.
    while (result.plan && result.code && GUARDS.includes(result.code) && !allow.includes(result.code)) {
      allow.push(result.code);
      findings += comments(result.message?.split("\n") ?? []);
      result = await this.server.call(root, "apply", { plan: result.plan, allow, dry_run: true });
    }
    if (result.plan && result.status === "preview") {
      return this.open(previewOf(title), findings + report(result), { root, title, plan: result.plan, allow });
    }
    await close(previewOf(title));
    if (result.status === "refused" && report(result)) {
      await this.show(`${title} (refused).diff`, report(result));
    }
    const { id } = succeeded(result);
    void notify(MessageType.Info, id ? `${title}: applied as change ${id}.` : `${title}: nothing to change.`);
  }

  async apply(uri = window.activeTextEditor?.document.uri): Promise<void> {
    const tab = uri && this.tabs.get(uri.toString());
    if (uri && !tab && !this.applied.has(uri.toString())) {
      throw new Error("This preview has expired. Run its command again.");
    }
    if (uri && tab?.offer) {
      this.applied.add(uri.toString());
      const { root, title, plan, allow } = tab.offer;
      // A second click finds nothing left to apply.
      tab.offer = undefined;
      await this.offer(root, title, await this.server.call(root, "apply", { plan, allow }), allow);
    }
  }

  private async open(uri: Uri, text: string, offer?: Offer): Promise<void> {
    this.tabs.set(uri.toString(), { text, offer });
    this.changed.fire(uri);
    this.lensesChanged.fire();
    await window.showTextDocument(await workspace.openTextDocument(uri));
  }
}
