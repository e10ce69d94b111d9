/** What the user is told and asked, by the extension and by the server. */
import { window, WorkspaceEdit } from "vscode";
import {
  type Disposable,
  type LanguageClient,
  MessageType,
  type Middleware,
  RenameRequest,
  ResponseError,
  ShowMessageNotification,
  ShowMessageRequest,
  type ShowMessageRequestParams,
} from "vscode-languageclient/node";
import { messageOf } from "./results";

/** A message may quote a file, and a notification would make `[text](command:…)` a link that runs the command. */
function plain(message: string): string {
  return message.replaceAll(/\]\((?=command:)/gi, "]\u200b(");
}

export function notify(type: MessageType, message: string, ...choices: string[]): Thenable<string | undefined> {
  if (type === MessageType.Error) {
    return window.showErrorMessage(plain(message), ...choices);
  }
  return type === MessageType.Warning
    ? window.showWarningMessage(plain(message), ...choices)
    : window.showInformationMessage(plain(message), ...choices);
}

/** A question that can be cancelled holds up an edit. It gets a dialog, which keeps its rows and does not fade. */
async function ask({ type, message, actions = [] }: ShowMessageRequestParams) {
  const titles = actions.map(({ title }) => title);
  const choices = titles.filter((title) => title !== "Cancel");
  const [question = "", ...rows] = message.split("\n");
  const picked = await (choices.length < titles.length
    ? window.showWarningMessage(question, { modal: true, detail: rows.join("\n") }, ...choices)
    : notify(type, message, ...choices));
  return actions.find(({ title }) => title === picked) ?? null;
}

export function relayMessages(client: LanguageClient): Disposable[] {
  return [
    client.onRequest(ShowMessageRequest.type, ask),
    client.onNotification(ShowMessageNotification.type, ({ type, message }) => void notify(type, message)),
  ];
}

/**
 * VS Code hands a rename that fails, or has no result, to the next provider, which would make it unchecked.
 * So only a language that lspedit has no server for is passed on. Any other failure is an empty edit.
 */
export function renameMiddleware(client: () => LanguageClient): Middleware {
  return {
    async provideRenameEdits(document, position, newName, token) {
      const params = { ...client().code2ProtocolConverter.asTextDocumentPositionParams(document, position), newName };
      try {
        const edit = await client().sendRequest(RenameRequest.type, params, token);
        if (edit) {
          return await client().protocol2CodeConverter.asWorkspaceEdit(edit, token);
        }
        void notify(MessageType.Info, "There is nothing to rename here.");
      } catch (error) {
        if (error instanceof ResponseError && (error.data as { code?: string } | undefined)?.code === "no_server") {
          throw error;
        }
        if (!token.isCancellationRequested) {
          void notify(MessageType.Warning, messageOf(error));
        }
      }
      return new WorkspaceEdit();
    },
  };
}

/** VS Code itself shows why a request failed. */
export const errorMiddleware: Middleware = {
  async sendRequest(type, params, token, next) {
    try {
      return await next(type, params, token);
    } catch (error) {
      if (error instanceof Error) {
        error.message = plain(error.message);
      }
      throw error;
    }
  },
};
