/** Tells lspedit which buffers are unsaved, and saves one on request. VS Code reloads the clean ones itself. */
import { commands, Disposable, extensions, type TextDocument, workspace } from "vscode";
import { type LanguageClient, type Middleware } from "vscode-languageclient/node";

interface Manifest {
  main?: string;
  categories?: string[];
  activationEvents?: string[];
  contributes?: { languages?: { id: string }[] };
}

/** Whether another language extension, such as the built-in one for TypeScript, runs code for this language. */
function isServedElsewhere({ languageId }: TextDocument): boolean {
  const isWanted = workspace.getConfiguration("lspedit", { languageId }).get("features") === "always";
  return !isWanted && extensions.all.some(({ packageJSON }) => {
    const { main, categories = [], activationEvents = [], contributes } = packageJSON as Manifest;
    const isAbout =
      activationEvents.includes(`onLanguage:${languageId}`) ||
      contributes?.languages?.some(({ id }) => id === languageId);
    return main !== undefined && categories.includes("Programming Languages") && isAbout;
  });
}

async function report(client: LanguageClient, document: TextDocument): Promise<void> {
  if (document.uri.scheme === "file" && !document.isClosed) {
    const uri = client.code2ProtocolConverter.asUri(document.uri);
    const state = { uri, unsaved: document.isDirty, servedElsewhere: isServedElsewhere(document) };
    await client.sendNotification("lspedit/didChangeState", state);
  }
}

/** Sends a buffer's state after the notification that it belongs to. */
export function stateMiddleware(client: () => LanguageClient): Middleware {
  return {
    async didOpen(document, next) {
      await next(document);
      await report(client(), document);
    },
    async didChange(event, next) {
      await next(event);
      // lspedit takes a change as unsaved, so only a reload is news. A first keystroke looks like one
      // until the dirty flag arrives, which it does before the window answers a command.
      if (!event.document.isDirty) {
        await commands.executeCommand("noop");
        await report(client(), event.document);
      }
    },
  };
}

export function trackBuffers(client: LanguageClient): Disposable {
  return Disposable.from(
    workspace.onDidChangeTextDocument(async ({ document, contentChanges }) => {
      // An event with no change is how VS Code says that the dirty flag has turned.
      if (contentChanges.length === 0 && client.isRunning()) {
        await report(client, document);
      }
    }),
    client.onRequest("lspedit/save", async ({ uri }: { uri: string }) => {
      const wanted = client.protocol2CodeConverter.asUri(uri).toString();
      const document = workspace.textDocuments.find((each) => each.uri.toString() === wanted);
      return { saved: document !== undefined && (!document.isDirty || (await document.save())) };
    }),
  );
}
