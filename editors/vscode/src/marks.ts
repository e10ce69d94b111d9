/** Agents' edits: marked lines, Keep and Take Back above them, and a count of those in other files. */
import {
  CodeLens,
  type CodeLensProvider,
  Disposable,
  EventEmitter,
  languages,
  OverviewRulerLane,
  Range,
  StatusBarAlignment,
  type TextDocument,
  ThemeColor,
  Uri,
  window,
  workspace,
} from "vscode";
import type { Review } from "./review";
import type { Mark, Server } from "./server";

const EDGE = {
  isWholeLine: true,
  borderStyle: "solid",
  overviewRulerLane: OverviewRulerLane.Left,
  overviewRulerColor: new ThemeColor("editorOverviewRuler.addedForeground"),
};

function rangeOf(first: number, last = first): Range {
  return new Range(first - 1, 0, last - 1, 0);
}

function rangesOf({ lines, removed }: Mark): Range[] {
  const ranges = [...lines.map((span) => rangeOf(...span)), ...removed.map((line) => rangeOf(line))];
  return ranges.sort((a, b) => a.start.line - b.start.line);
}

/** VS Code draws no lens above a blank line. */
function firstTextLine(mark: Mark, document: TextDocument): number {
  const first = Math.min(rangesOf(mark)[0]?.start.line ?? 0, document.lineCount - 1);
  let line = first;
  while (line < document.lineCount && document.lineAt(line).isEmptyOrWhitespace) {
    line++;
  }
  return 1 + (line < document.lineCount ? line : Math.max(first - 1, 0));
}

function isIn(mark: Mark, document?: TextDocument): boolean {
  return Uri.parse(mark.uri).toString() === document?.uri.toString();
}

export class Marks implements CodeLensProvider {
  private readonly changed = new EventEmitter<void>();
  readonly onDidChangeCodeLenses = this.changed.event;
  private readonly count = window.createStatusBarItem("edits", StatusBarAlignment.Right);
  private readonly written = window.createTextEditorDecorationType({
    ...EDGE,
    backgroundColor: new ThemeColor("diffEditor.insertedLineBackground"),
    borderColor: new ThemeColor("editorGutter.addedBackground"),
    borderWidth: "0 0 0 2px",
  });
  private readonly removed = window.createTextEditorDecorationType({
    ...EDGE,
    borderColor: new ThemeColor("editorGutter.deletedBackground"),
    borderWidth: "2px 0 0 0",
  });
  /** Those that the user has put the cursor on. They end when the user goes on to another file. */
  private visited: Mark[] = [];

  constructor(
    private readonly server: Server,
    private readonly review: Review,
  ) {}

  register(): Disposable {
    this.count.name = "lspedit: agents' edits";
    this.count.command = "lspedit.reviewEdits";
    return Disposable.from(
      this.count,
      this.written,
      this.removed,
      languages.registerCodeLensProvider({ scheme: "file" }, this),
      this.server.onDidChangeActivity(this.draw),
      window.onDidChangeVisibleTextEditors(this.draw),
      window.onDidChangeActiveTextEditor((editor) => {
        if (editor?.document.uri.scheme === "file") {
          const left = this.visited.filter((mark) => !isIn(mark, editor.document));
          this.visited = this.visited.filter((mark) => !left.includes(mark));
          left.forEach((mark) => void this.keep(mark));
        }
        this.draw();
      }),
      // An edit or a reload moves the cursor too, and such an event has no kind.
      window.onDidChangeTextEditorSelection(({ textEditor, kind }) => {
        const { line } = textEditor.selection.active;
        const isAtCursor = (mark: Mark) =>
          rangesOf(mark).some(({ start, end }) => start.line <= line && line <= end.line);
        const reached = kind ? this.marksIn(textEditor.document).filter(isAtCursor) : [];
        this.visited = [...new Set([...this.visited, ...reached])];
      }),
    );
  }

  provideCodeLenses(document: TextDocument): CodeLens[] {
    return this.marksIn(document).flatMap((mark) => {
      const range = rangeOf(firstTextLine(mark, document));
      const lens = (title: string, command: string) => new CodeLens(range, { title, command, arguments: [mark] });
      return [
        lens(`$(sparkle) ${mark.author}`, "lspedit.showEdit"),
        lens("Keep", "lspedit.keepEdit"),
        lens(mark.files > 1 ? `Take Back (${String(mark.files)} files)` : "Take Back", "lspedit.takeBackEdit"),
      ];
    });
  }

  keep({ id, uri }: Mark): Promise<void> {
    return this.server.keep({ id, uri });
  }

  async takeBack({ root, id }: Mark): Promise<void> {
    await this.review.offer(root, `Take back ${id}`, await this.server.call(root, "undo", { id }));
  }

  /** Lists the edits, and what can be done with all of one agent's. */
  async pick(): Promise<void> {
    const { marks } = this.server.activity;
    const edits = marks.map((mark) => ({
      label: `$(file) ${workspace.asRelativePath(Uri.parse(mark.uri))}`,
      description: mark.author,
      run: () => window.showTextDocument(Uri.parse(mark.uri), { selection: rangesOf(mark)[0] }),
    }));
    const agents = [...new Map(marks.map((mark) => [mark.author, mark])).values()].flatMap(({ author, root }) => [
      { label: `$(check) Keep all by ${author}`, run: () => this.server.keep({ author }) },
      {
        label: `$(discard) Take back all by ${author}`,
        run: async () => {
          const preview = await this.server.call(root, "undo", { author, dry_run: true });
          await this.review.offer(root, `Take back all by ${author}`, preview);
        },
      },
    ]);
    const placeHolder = marks.length > 0 ? "Agents' edits" : "No agent's edit is waiting for a look";
    await (await window.showQuickPick([...edits, ...agents], { placeHolder, matchOnDescription: true }))?.run();
  }

  private marksIn(document: TextDocument): Mark[] {
    return this.server.activity.marks.filter((mark) => isIn(mark, document));
  }

  private readonly draw = (): void => {
    for (const editor of window.visibleTextEditors) {
      const marks = this.marksIn(editor.document);
      const written = marks.flatMap(({ lines }) => lines.map((span) => rangeOf(...span)));
      editor.setDecorations(this.written, written);
      editor.setDecorations(this.removed, marks.flatMap(({ removed }) => removed.map((line) => rangeOf(line))));
    }
    const others = this.server.activity.marks.filter((mark) => !isIn(mark, window.activeTextEditor?.document));
    const files = new Set(others.map(({ uri }) => uri)).size;
    this.count.text = `$(sparkle) ${String(files)} ${files === 1 ? "file" : "files"} edited`;
    this.count.tooltip = "Other files that agents have edited";
    this.count[files > 0 ? "show" : "hide"]();
    this.changed.fire();
  };
}
