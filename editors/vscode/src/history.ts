/** The history view: each change with its files, their diffs, and undo. */
import { basename, join } from "node:path";
import {
  Disposable,
  EventEmitter,
  ThemeIcon,
  type TreeDataProvider,
  TreeItem,
  TreeItemCollapsibleState,
  Uri,
  window,
  workspace,
} from "vscode";
import { folders } from "./program";
import { authorName, type Change, shortTime, succeeded } from "./results";
import { report, type Review } from "./review";
import type { Server } from "./server";

const REFRESH_DELAY_MS = 500;
const LOOKED_AT = 20;

/** A change, or with `path` one file of it. */
export interface Entry {
  root: string;
  change: Change;
  isTakenBack: boolean;
  path?: string;
}

function summary({ root, change, isTakenBack }: Entry): { label: string; description: string } {
  const files = change.paths.length === 1 ? change.paths.join() : `${String(change.paths.length)} files`;
  const details = [`#${change.id}`, isTakenBack && "taken back", authorName(change.author), shortTime(change.time)];
  details.push(folders().length > 1 && basename(root));
  return { label: `${change.operation} ${files}`, description: details.filter(Boolean).join(" · ") };
}

export class History implements TreeDataProvider<Entry> {
  private readonly changed = new EventEmitter<undefined>();
  readonly onDidChangeTreeData = this.changed.event;

  constructor(
    private readonly server: Server,
    private readonly review: Review,
  ) {}

  /** Other processes make the changes, so any change to a file or buffer is the cue to look again. */
  show(): Disposable {
    const view = window.createTreeView("lspedit.history", { treeDataProvider: this });
    let timer: NodeJS.Timeout | undefined;
    let shown = "";
    const look = async () => {
      timer = undefined;
      const newest = (await this.changes(LOOKED_AT)).map((each) => [each.change.id, each.isTakenBack]).join();
      if (newest !== shown) {
        shown = newest;
        this.refresh();
      }
    };
    const lookSoon = () => {
      if (view.visible) {
        timer ??= setTimeout(() => void look().catch(this.refresh), REFRESH_DELAY_MS);
      }
    };
    const files = workspace.createFileSystemWatcher("**");
    const cues = [files.onDidChange, files.onDidCreate, files.onDidDelete, workspace.onDidChangeTextDocument];
    return Disposable.from(
      view,
      files,
      view.onDidChangeVisibility(lookSoon),
      this.server.onDidChangeStatus(this.refresh),
      workspace.onDidChangeWorkspaceFolders(this.refresh),
      ...cues.map((cue) => cue(lookSoon)),
    );
  }

  readonly refresh = (): void => {
    this.changed.fire(undefined);
  };

  async getChildren(parent?: Entry): Promise<Entry[]> {
    return parent ? parent.change.paths.map((path) => ({ ...parent, path })) : this.changes();
  }

  getTreeItem(entry: Entry): TreeItem {
    const { root, change, path } = entry;
    const item = new TreeItem(path ?? summary(entry).label);
    item.id = JSON.stringify([root, change.id, path]);
    item.command = { command: "lspedit.showChange", title: "Show Diff", arguments: [entry] };
    if (path) {
      item.resourceUri = Uri.file(join(root, path));
    } else {
      item.description = summary(entry).description;
      item.contextValue = entry.isTakenBack ? "takenBack" : "change";
      item.iconPath = new ThemeIcon(change.operation === "undo" ? "discard" : "git-commit");
      item.collapsibleState = TreeItemCollapsibleState[change.paths.length > 1 ? "Collapsed" : "None"];
    }
    return item;
  }

  async showChange({ root, change, path }: { root: string; change: { id: string }; path?: string }): Promise<void> {
    const result = succeeded(await this.server.call(root, "history", { id: change.id }));
    const files = result.files?.filter((file) => file.path === path) ?? [];
    await this.review.show(`Change ${change.id}.diff`, report(files.length > 0 ? { ...result, files } : result));
  }

  async undo(chosen?: Entry): Promise<void> {
    const entry = chosen ?? (await this.pick());
    if (entry) {
      const preview = await this.server.call(entry.root, "undo", { id: entry.change.id, dry_run: true });
      await this.review.offer(entry.root, `Undo change ${entry.change.id}`, preview);
    }
  }

  private async pick(): Promise<Entry | undefined> {
    const items = (await this.changes()).map((entry) => ({ ...summary(entry), entry }));
    const placeHolder = items.length > 0 ? "The change to take back" : "The history is empty";
    return (await window.showQuickPick(items, { placeHolder, matchOnDescription: true }))?.entry;
  }

  /** The changes of every workspace folder, newest first. */
  private async changes(limit?: number): Promise<Entry[]> {
    if (this.server.status.state !== "running") {
      return [];
    }
    const lists = (await this.server.roots()).map(async (root) => {
      const { changes = [] } = succeeded(await this.server.call(root, "history", { limit }));
      const takenBack = await this.server.request<string[]>("takenBack", { cwd: root });
      return changes.map((change) => ({ root, change, isTakenBack: takenBack.includes(change.id) }));
    });
    return (await Promise.all(lists)).flat().sort((a, b) => Date.parse(b.change.time) - Date.parse(a.change.time));
  }
}
