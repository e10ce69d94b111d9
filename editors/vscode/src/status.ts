/** The status bar item, and the report behind it. */
import { commands, Disposable, StatusBarAlignment, ThemeColor, window, workspace } from "vscode";
import { MessageType } from "vscode-languageclient/node";
import { notify } from "./messages";
import { folders, Program } from "./program";
import type { Review } from "./review";
import type { Server, Status } from "./server";

const TRUST_NOTE = "This is what agents and commands get. For the editor's own servers, workspace trust is enough.";

function describe(status: Status, deadServers: string[]): [text: string, tooltip: string] {
  switch (status.state) {
    case "starting":
      return ["$(loading~spin) lspedit: starting", "lspedit is starting."];
    case "stopped":
      return ["$(warning) lspedit: off", `Agents cannot see your unsaved text. ${status.reason}`];
    case "running": {
      if (deadServers.length > 0) {
        return [`$(warning) lspedit: ${deadServers.join(", ")} stopped`, "Your unsaved text is still guarded."];
      }
      const modes = [status.guardOnly && "guard only", !workspace.isTrusted && "restricted"];
      const limits = modes.filter(Boolean).join(", ");
      return [`$(shield) lspedit${limits && `: ${limits}`}`, `${status.version} is guarding your unsaved text.`];
    }
  }
}

export function showStatus(server: Server): Disposable {
  const item = window.createStatusBarItem("status", StatusBarAlignment.Right);
  item.name = "lspedit";
  item.command = "lspedit.doctor";
  const draw = () => {
    [item.text, item.tooltip] = describe(server.status, server.activity.deadServers);
    const isWarning = item.text.startsWith("$(warning)");
    item.backgroundColor = isWarning ? new ThemeColor("statusBarItem.warningBackground") : undefined;
    item.show();
  };
  return Disposable.from(item, server.onDidChangeStatus(draw), server.onDidChangeActivity(draw));
}

/** If lspedit is not running, says why and offers what may help. */
export async function explainIfStopped(server: Server): Promise<void> {
  if (server.status.state !== "stopped") {
    return;
  }
  const choice = await notify(MessageType.Warning, server.status.reason, "Try Again", "Open Settings");
  if (choice === "Try Again") {
    await commands.executeCommand("lspedit.restart");
  } else if (choice === "Open Settings") {
    await commands.executeCommand("workbench.action.openSettings", "lspedit.path");
  }
}

export async function showDoctor(server: Server, review: Review): Promise<void> {
  if (server.status.state === "stopped") {
    return explainIfStopped(server);
  }
  const program = Program.find();
  const reports = await Promise.all(folders().map(({ uri }) => program.run(["--root", uri.fsPath, "doctor"])));
  const text = reports.join("\n") || "Open a folder to see its language servers.";
  await review.show("lspedit servers.txt", workspace.isTrusted ? `${text}\n${TRUST_NOTE}\n` : text);
}
