import { commands, type Disposable, type ExtensionContext, type Uri, workspace } from "vscode";
import { MessageType } from "vscode-languageclient/node";
import { runBatch } from "./batch";
import { type Entry, History } from "./history";
import { Marks } from "./marks";
import { offerMcp } from "./mcp";
import { notify } from "./messages";
import { Refactors } from "./refactors";
import { messageOf } from "./results";
import { Review } from "./review";
import { type Mark, Server } from "./server";
import { explainIfStopped, showDoctor, showStatus } from "./status";
import { Versions } from "./versions";

const server = new Server();

async function showingFailure(action: () => unknown): Promise<void> {
  try {
    await action();
  } catch (error) {
    void notify(MessageType.Warning, messageOf(error));
  }
}

function command(name: string, action: (...args: never[]) => unknown): Disposable {
  return commands.registerCommand(`lspedit.${name}`, (...args: never[]) => showingFailure(() => action(...args)));
}

async function restart(): Promise<void> {
  await server.restart();
  void explainIfStopped(server);
}

export function activate(context: ExtensionContext): void {
  const review = new Review(server);
  const history = new History(server, review);
  const marks = new Marks(server, review);
  const versions = new Versions(server, review);
  const refactors = new Refactors(server, review);
  context.subscriptions.push(
    marks.register(),
    server.onDidLoseWork((loss) => showingFailure(() => versions.tell(loss))),
    showStatus(server),
    history.show(),
    offerMcp(server),
    review.register(),
    workspace.onDidGrantWorkspaceTrust(restart),
    workspace.onDidChangeConfiguration((event) => event.affectsConfiguration("lspedit") && restart()),
    command("restart", restart),
    command("doctor", () => showDoctor(server, review)),
    command("runBatch", () => runBatch(review)),
    command("applyPreview", (uri?: Uri) => review.apply(uri)),
    command("refreshHistory", history.refresh),
    command("showChange", (entry: Entry) => history.showChange(entry)),
    command("undo", (entry?: Entry) => history.undo(entry)),
    command("reviewEdits", () => marks.pick()),
    command("showEdit", ({ root, id }: Mark) => history.showChange({ root, change: { id } })),
    command("keepEdit", (mark: Mark) => marks.keep(mark)),
    command("takeBackEdit", (mark: Mark) => marks.takeBack(mark)),
    command("versions", (uri?: Uri) => versions.ofFile(uri)),
    command("searchVersions", () => versions.search()),
    command("move", () => refactors.move()),
    command("signature", () => refactors.signature()),
  );
  void restart();
}

export function deactivate(): Promise<void> {
  return server.stop();
}
