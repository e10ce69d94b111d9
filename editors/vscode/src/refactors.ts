/** `move` and `signature` for the definition at the cursor. Each ends in a preview. */
import { relative } from "node:path";
import { ProgressLocation, window } from "vscode";
import type { Result } from "./results";
import type { Review } from "./review";
import type { Server } from "./server";

interface Definition {
  at: string;
  parameters: string | null;
}

export class Refactors {
  constructor(
    private readonly server: Server,
    private readonly review: Review,
  ) {}

  /** Outside any definition, it is the file that moves. */
  async move(): Promise<void> {
    const { root, path, definitions } = await this.atCursor();
    const at = definitions.at(-1)?.at;
    const name = at?.slice(1) ?? relative(root, path);
    const dest = await window.showInputBox({ prompt: `Move ${name} to the file`, value: relative(root, path) });
    if (dest) {
      await this.preview(root, `Move ${name}`, "move", { path, at, dest });
    }
  }

  async signature(): Promise<void> {
    const { root, path, definitions } = await this.atCursor();
    const definition = definitions.find(({ parameters }) => parameters !== null);
    if (!definition) {
      throw new Error("Put the cursor in the function whose parameters you want to change.");
    }
    const { at } = definition;
    const value = definition.parameters?.replaceAll(/\s*\n\s*/g, " ").trim();
    const parameters = await window.showInputBox({ prompt: `The parameters of ${at.slice(1)}`, value });
    if (parameters === undefined) {
      return;
    }
    const values: Record<string, string> = {};
    for (const name of await this.server.request<string[]>("valuesNeeded", { cwd: root, path, at, parameters })) {
      const given = await window.showInputBox({ prompt: `What the calls pass for ${name}` });
      if (!given) {
        return;
      }
      values[name] = given;
    }
    await this.preview(root, `Change ${at.slice(1)}`, "signature", { path, at, parameters, values });
  }

  private async atCursor(): Promise<{ root: string; path: string; definitions: Definition[] }> {
    const editor = window.activeTextEditor;
    if (editor?.document.uri.scheme !== "file") {
      throw new Error("Open a file, and put the cursor in a definition.");
    }
    const { uri } = editor.document;
    const place = { uri: uri.toString(), line: editor.selection.active.line + 1 };
    const definitions = await this.server.request<Definition[]>("definitionAt", place);
    return { root: await this.server.rootOf(uri), path: uri.fsPath, definitions };
  }

  /** Doubtful places are left as they are, and listed above the diff. */
  private async preview(root: string, title: string, operation: string, args: object): Promise<void> {
    const result = await window.withProgress<Result>({ location: ProgressLocation.Window, title }, () =>
      this.server.call(root, operation, { ...args, unresolved: "leave", dry_run: true }),
    );
    await this.review.offer(root, title, result);
  }
}
