/** Lost text: a file's versions, a search of all versions, their diffs, and restore. */
import { existsSync } from "node:fs";
import { join } from "node:path";
import { commands, Uri, window } from "vscode";
import { MessageType } from "vscode-languageclient/node";
import { notify } from "./messages";
import { authorName, shortTime, succeeded } from "./results";
import type { Review } from "./review";
import type { Loss, Server } from "./server";

const ACTIONS = ["Compare", "Restore"];

export class Versions {
  constructor(
    private readonly server: Server,
    private readonly review: Review,
  ) {}

  async ofFile(uri = window.activeTextEditor?.document.uri): Promise<void> {
    if (uri?.scheme !== "file") {
      throw new Error("Open the file whose versions you want. For one that is gone, use Search Lost Text.");
    }
    await this.pick([await this.server.rootOf(uri)], { path: uri.fsPath });
  }

  async search(): Promise<void> {
    const text = await window.showInputBox({ prompt: "Some words of the lost text" });
    if (text?.trim()) {
      await this.pick(await this.server.roots(), { text });
    }
  }

  async tell({ root, path, version, message }: Loss): Promise<void> {
    await this.act(await notify(MessageType.Warning, message, ...ACTIONS), root, path, version);
  }

  private async pick(roots: string[], query: object): Promise<void> {
    const lists = roots.map(async (root) =>
      (succeeded(await this.server.call(root, "history", query)).versions ?? []).map((version) => ({
        label: `${shortTime(version.time)} · ${authorName(version.author)}`,
        description: `${version.path} · ${String(version.lines)} lines`,
        root,
        version,
      })),
    );
    const items = (await Promise.all(lists)).flat();
    const placeHolder = items.length > 0 ? "Versions, newest first" : "The history has no such version";
    const picked = await window.showQuickPick(items, { placeHolder, matchOnDescription: true });
    if (picked) {
      const action = await window.showQuickPick(ACTIONS, { placeHolder: picked.label });
      await this.act(action, picked.root, picked.version.path, picked.version.tag);
    }
  }

  private async act(action: string | undefined, root: string, path: string, version: string): Promise<void> {
    if (action === "Restore") {
      await this.review.offer(root, `Restore ${path}`, await this.server.call(root, "previewRestore", { path, version }));
    } else if (action === "Compare") {
      const { files = [] } = succeeded(await this.server.call(root, "history", { path, tag: version }));
      const then = this.review.hold(`/${version}/${path}`, files[0]?.text ?? "");
      const now = existsSync(join(root, path)) ? Uri.file(join(root, path)) : this.review.hold(`/gone/${path}`, "");
      await commands.executeCommand("vscode.diff", then, now, `${path}: then ↔ now`);
    }
  }
}
