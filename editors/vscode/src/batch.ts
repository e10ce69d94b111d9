/** Runs a batch file, after a preview. */
import * as path from "node:path";
import { ProgressLocation, type Uri, window, workspace } from "vscode";
import { folders, Program } from "./program";
import type { Result } from "./results";
import type { Review } from "./review";

async function chooseFile(): Promise<Uri | undefined> {
  const active = window.activeTextEditor?.document.uri;
  if (active?.scheme === "file" && /\.(json|toml)$/i.test(active.path)) {
    return active;
  }
  return (await window.showOpenDialog({ title: "Run Batch File", filters: { Batch: ["json", "toml"] } }))?.[0];
}

export async function runBatch(review: Review): Promise<void> {
  const file = await chooseFile();
  if (!file) {
    return;
  }
  let folder = workspace.getWorkspaceFolder(file);
  folder ??= folders().length > 1 ? await window.showWorkspaceFolderPick() : folders()[0];
  if (!folder) {
    throw new Error("A batch runs in a workspace folder. Open or choose the folder that it changes.");
  }
  const document = await workspace.openTextDocument(file);
  const name = path.basename(file.fsPath);
  if (document.isDirty && !(await document.save())) {
    throw new Error(`${name} could not be saved, so it was not run.`);
  }
  const stop = new AbortController();
  const progress = { location: ProgressLocation.Notification, title: "Previewing the batch", cancellable: true };
  try {
    const printed = await window.withProgress(progress, (_, cancellation) => {
      cancellation.onCancellationRequested(() => {
        stop.abort();
      });
      const args = ["--root", folder.uri.fsPath, "batch", file.fsPath, "--dry-run", "--json"];
      return Program.find().run(args, stop.signal);
    });
    await review.offer(folder.uri.fsPath, `Batch ${name}`, JSON.parse(printed) as Result);
  } catch (error) {
    if (!stop.signal.aborted) {
      throw error;
    }
  }
}
